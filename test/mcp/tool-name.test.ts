import fc from 'fast-check';
import { expect, it } from 'vitest';
import { toolName } from '../../src/mcp/tool-name.ts';

const server = fc.stringMatching(/^[ab-]{1,15}(_[ab-]{1,15})?$/);
const tool = fc.oneof(
  fc.stringMatching(/^[ab_./-]{1,4}$/),
  fc.string({ unit: 'binary', minLength: 1, maxLength: 128 }),
  fc.string({ minLength: 1 }).map((ending) => 'x'.repeat(60) + ending),
);

it('leaves a safe name as it is, and never changes an alias', () => {
  expect(toolName('github', 'get-issue_2')).toBe('mcp__github__get-issue_2');
  expect(toolName('github', 'issues.get')).toBe('mcp__github__issues_get--365ab35067');
});

it('gives every tool of every server a safe name of its own, under its server’s prefix', () => {
  const owners = new Map();
  fc.assert(
    fc.property(server, tool, (owner, original) => {
      const impostor = toolName(owner, original).slice(`mcp__${owner}__`.length);

      for (const each of [original, impostor]) {
        const name = toolName(owner, each);
        expect(name).toMatch(/^[\w-]{1,64}$/);
        expect(name.split('__')[1]).toBe(owner);
        expect(owners.get(name) ?? [owner, each]).toEqual([owner, each]);
        owners.set(name, [owner, each]);
      }
    }),
    { seed: 5, numRuns: 2000 },
  );
});
