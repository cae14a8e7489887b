import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { agentChart } from 'agentchart';
import { chartToMermaid } from 'agentchart/inspect';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';

const root = fileURLToPath(new URL('..', import.meta.url));
const pages = ['.', 'docs', 'examples'].flatMap((folder) =>
  readdirSync(join(root, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name)),
);

const FENCE = /^( *)```(\w*).*\n([^]*?)^\1```$/gm;

function read(page: string): string {
  return readFileSync(resolve(root, page), 'utf8').replaceAll('\r\n', '\n');
}

/** Each TypeScript block, padded so that the compiler's line numbers are those of the page. */
function modulesOf(page: string): { name: string; code: string }[] {
  const text = read(page);
  return [...text.matchAll(FENCE)]
    .filter(([, , language = '']) => /^(tsx?|typescript)$/.test(language))
    .map(({ 2: language, 3: code, index }) => {
      const line = text.slice(0, index).split('\n').length;
      return {
        name: `${page.replaceAll(/[/\\]/g, '-')}-${line}.${language === 'tsx' ? 'tsx' : 'ts'}`,
        code: `${'\n'.repeat(line)}${code}`,
      };
    });
}

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page: string): string[] {
  const headings = read(page)
    .replaceAll(FENCE, '')
    .matchAll(/^#+ (.+)$/gm);
  return Array.from(headings, ([, title = '']) =>
    title
      .toLowerCase()
      .replaceAll(/[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

function relativeLinksOf(page: string): string[] {
  const prose = read(page)
    .replaceAll(FENCE, '')
    .replaceAll(/`[^`\n]*`/g, '');
  const links = prose.matchAll(/\]\(([^)\s]+)[^)]*\)|\b(?:src|srcset|href)="([^"]+)"/g);
  return Array.from(links, ([, markdown, html]) => markdown ?? html ?? '').filter(
    (link) => !/^\w+:/.test(link),
  );
}

function resolves(page: string, link: string): boolean {
  const [path, anchor] = decodeURI(link).split('#');
  const target = path ? resolve(root, dirname(page), path) : resolve(root, page);
  return existsSync(target) && (!anchor || !target.endsWith('.md') || anchorsOf(target).includes(anchor));
}

test('every TypeScript block type-checks as a module of its own', { timeout: 180_000 }, async () => {
  // Inside the checkout, so that packages resolve, and in a folder that git ignores.
  mkdirSync(join(root, '.agentchart'), { recursive: true });
  const folder = mkdtempSync(join(root, '.agentchart', 'docs-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));

  const modules = pages.flatMap(modulesOf);
  for (const { name, code } of modules) writeFileSync(join(folder, name), code);
  const config = {
    extends: join(root, 'tsconfig.json'),
    compilerOptions: { noUnusedLocals: false, moduleDetection: 'force' },
    files: modules.map(({ name }) => name),
    include: [],
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));

  const { all, exitCode } = await execa('tsc', ['--pretty', 'false'], {
    cwd: folder,
    preferLocal: true,
    reject: false,
    all: true,
  });
  expect(all).toBe('');
  expect(exitCode).toBe(0);
  expect(modules.length).toBeGreaterThan(0);
});

test('every relative link leads to a file, and to a heading that it has', () => {
  const links = pages.flatMap((page) => relativeLinksOf(page).map((link) => ({ page, link })));
  expect(links.filter(({ page, link }) => !resolves(page, link))).toEqual([]);
  expect(links.length).toBeGreaterThan(0);
});

test("the README's diagram is the agent chart", () => {
  const [diagram] = [...read('README.md').matchAll(FENCE)].filter(([, , language]) => language === 'mermaid');
  expect(diagram[3].trim()).toBe(chartToMermaid(agentChart).trim());
});

test('the README leads to every page of the manual', () => {
  const linked = relativeLinksOf('README.md').map((link) => join(link.split('#')[0]));
  expect(pages.filter((page) => page.startsWith('docs') && !linked.includes(page))).toEqual([]);
});
