import { expect, test } from 'vitest';
import { toJsonSchema } from '../../../src/core/schema.ts';
import { hostBackend, type WorkspaceOptions, workspaceTools } from '../../../src/tools/workspace/index.ts';
import { folderWith, workspaceWith } from './harness.ts';

test.each([
  [{ sandox: true }, 'sandox'],
  [{ sandbox: { allowDomains: [] } }, 'sandbox'],
  [{ sandbox: true, backend: hostBackend }, 'not both'],
  [{ backend: {} }, 'expected a backend'],
  [{ directories: ['nowhere'] }, 'nowhere is not a directory'],
  [{ cwd: undefined }, 'cwd'],
])('refuses %j', (options, cause) => {
  expect(() => workspaceTools({ cwd: folderWith(), ...options } as WorkspaceOptions)).toThrow(cause);
});

test('only reading and searching run unasked, and every tool describes its input', () => {
  const tools = Object.entries(workspaceTools({ cwd: folderWith() }));
  expect(
    tools.map(([name, tool]) => [name, tool.readOnly ?? false, toJsonSchema(tool.inputSchema).required]),
  ).toEqual([
    ['Read', true, ['file_path']],
    ['Write', false, ['file_path', 'content']],
    ['Edit', false, ['file_path', 'old_string', 'new_string']],
    ['Glob', true, ['pattern']],
    ['Grep', true, ['pattern']],
    ['Bash', false, ['command']],
  ]);
});

test('a backend of your own takes the writes', async () => {
  const written: string[] = [];
  const backend = { ...hostBackend, write: async (path: string) => void written.push(path) };
  const { ok, path } = workspaceWith({}, { backend });
  await ok('Write', { file_path: 'a', content: '' });
  expect(written).toEqual([path('a')]);
  expect(await ok('Glob', { pattern: '*' })).toBe('[No files match.]');
});
