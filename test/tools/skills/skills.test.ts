import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createAgent } from 'agentchart';
import { skills } from 'agentchart/skills';
import { scriptedModel } from 'agentchart/testing';
import { describe, expect, it } from 'vitest';
import { probe, scratchFolder } from '../../toolset-probe.ts';

const skill = (name, description = `About ${name}`, body = `How to ${name}`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;

function folderWith(files, root = scratchFolder()) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

const listed = async ({ load }) => (await load()).instructions?.split('\n').slice(1) ?? [];

describe('in an agent', () => {
  it('the prompt has the list, and the body comes only when it is asked for', async () => {
    const model = scriptedModel([{ calls: [{ name: 'Skill', input: { skill: 'pdf' } }] }, 'Done']);
    const agent = createAgent({ model, toolsets: [skills(folderWith({ 'pdf/SKILL.md': skill('pdf') }))] });

    expect((await agent.session().send('Read this').result).status).toBe('done');
    expect(model.requests[0].instructions).toContain('- pdf: About pdf');
    expect(JSON.stringify(model.requests[0])).not.toContain('How to pdf');
    expect(model.requests[1].messages.at(-1).content).toEqual([{ type: 'text', text: 'How to pdf' }]);
    expect(model.requests[1].prefix).toBe(model.requests[0].prefix);
  });

  it('a deny rule for reading holds for a skill’s files', async () => {
    const root = folderWith({ 'a/SKILL.md': skill('a'), 'a/private.txt': 'hidden words' });
    const inputs = [{ skill: 'a' }, { skill: 'a', file: 'private.txt' }];
    const model = scriptedModel([{ calls: inputs.map((input) => ({ name: 'Skill', input })) }, 'Done']);
    const permissions = { deny: ['Read(**/private.txt)'] };

    await createAgent({ model, toolsets: [skills(root)], permissions })
      .session()
      .send('Go').result;
    const [body, file] = model.requests[1].messages.slice(-2).map(({ content }) => content[0].text);
    expect(body).toBe('How to a');
    expect(file).toContain('the permission rules forbid reading it');
  });
});

describe('the list', () => {
  it('is the same for files as editors save them', async () => {
    const set = probe(
      skills(
        folderWith({
          'a/SKILL.md': `\uFEFF${skill('a').replaceAll('\n', '\r\n')}`,
          'b/skill.md': `\n\n${skill('b').replaceAll('---', '--- ')}`,
          'c/Skill.MD': skill('c').replaceAll('\n', '\r').trimEnd(),
        }),
      ),
    );
    expect(await listed(set)).toEqual(['- a: About a', '- b: About b', '- c: About c']);
    expect((await set.call('Skill', { skill: 'A' })).text).toBe('How to a');
  });

  it('leaves out what it cannot read, and says why once', async () => {
    const root = folderWith({
      'bare/SKILL.md': 'No front matter',
      'good/SKILL.md': skill('good'),
      'huge/SKILL.md': skill('huge', 'Huge', 'x'.repeat(2 ** 20)),
      'manual/SKILL.md': skill('manual', 'For people\ndisable-model-invocation: true'),
      'wide/SKILL.md': Buffer.from(skill('wide'), 'utf16le'),
      'README.md': 'Not a skill',
    });
    const set = probe(skills([root, join(root, 'missing')], { refreshMs: 0 }));

    await set.load();
    expect(await listed(set)).toEqual(['- good: About good']);
    expect(set.warnings).toEqual([
      expect.stringMatching(/missing cannot be read/),
      expect.stringMatching(/bare.SKILL.md is skipped: it does not begin with front matter/),
      expect.stringMatching(/huge.SKILL.md is skipped: it is larger than 1 MiB/),
      expect.stringMatching(/wide.SKILL.md is skipped: it is not UTF-8/),
    ]);
  });

  it('prefers the earlier folder, and takes a skill’s own folder or a URL', async () => {
    const first = folderWith({ 'SKILL.md': skill('a', 'Mine') });
    const set = probe(skills([pathToFileURL(first), folderWith({ 'a/SKILL.md': skill('A', 'Theirs') })]));
    expect(await listed(set)).toEqual(['- a: Mine']);
    expect(set.warnings).toEqual([expect.stringContaining('has the name "a" already')]);
  });

  it('goes into nested and linked folders on request, and not round in circles', async () => {
    const root = folderWith({ 'team/docs/a/SKILL.md': skill('a'), 'node_modules/x/SKILL.md': skill('x') });
    symlinkSync(root, join(root, 'team/loop'));
    symlinkSync(folderWith({ 'SKILL.md': skill('b') }), join(root, 'linked'));

    expect(await listed(probe(skills(root)))).toEqual(['- b: About b']);
    expect(await listed(probe(skills(root, { recursive: true })))).toEqual(['- a: About a', '- b: About b']);
  });

  it('stops at its limit', async () => {
    const set = probe(
      skills(folderWith({ 'a/SKILL.md': skill('a'), 'b/SKILL.md': skill('b') }), { maxSkills: 1 }),
    );
    expect(await listed(set)).toEqual(['- a: About a']);
    expect(set.warnings).toEqual([expect.stringContaining('Only the first 1 skills')]);
  });

  it('follows changes, and stays the same object while only a body changes', async () => {
    const root = folderWith({ 'a/SKILL.md': skill('a') });
    const set = probe(skills(root, { refreshMs: 0 }));
    const cached = probe(skills(root, { refreshMs: Infinity }));
    const before = await set.load();
    await cached.load();

    folderWith({ 'a/SKILL.md': skill('a', 'About a', 'A better way') }, root);
    expect(await set.load()).toBe(before);
    expect((await set.call('Skill', { skill: 'a' })).text).toBe('A better way');

    folderWith({ 'a/SKILL.md': skill('a', 'Changed') }, root);
    expect(await listed(set)).toEqual(['- a: Changed']);
    rmSync(join(root, 'a'), { recursive: true });
    expect(await set.load()).toEqual({ tools: {} });
    expect(await listed(cached)).toEqual(['- a: About a']);
  });

  it('refuses a misspelt option and a folder that is no path', () => {
    expect(() => skills('.', { recursve: true })).toThrow('"recursve"');
    expect(() => skills(undefined)).toThrow('expected a path or a file URL');
  });
});

describe('the tool', () => {
  function bundle() {
    const files = {
      'a/SKILL.md': skill('a'),
      'a/ref/forms.md': 'Forms',
      'a/.env': 'KEY',
      'other.txt': 'Other',
    };
    const root = folderWith(files);
    symlinkSync(join(root, 'other.txt'), join(root, 'a/link.txt'));
    return { root, ...probe(skills(root)) };
  }

  it('names the files of a skill and loads them', async () => {
    const { call, root } = bundle();
    expect((await call('Skill', { skill: 'a' })).text).toBe(
      `How to a\n\nThis skill is in ${join(root, 'a')}, with these files:\nref/forms.md`,
    );
    expect((await call('Skill', { skill: 'a', file: './ref/forms.md' })).text).toBe('Forms');
  });

  it.each(['../other.txt', '../absent.txt', 'link.txt', '.env'])('does not load %s', async (file) => {
    const result = await bundle().call('Skill', { skill: 'a', file });
    expect(result).toMatchObject({
      isError: true,
      text: expect.stringContaining("not one of the skill's files"),
    });
  });

  it('says when there is no such skill', async () => {
    expect(await bundle().call('Skill', { skill: 'b' })).toMatchObject({ isError: true });
  });
});
