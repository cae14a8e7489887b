import { describe, expect, it } from 'vitest';
import { permissionModeSchema } from '../../src/core/permission.ts';
import { compilePolicy } from '../../src/permissions/policy.ts';
import { judge, tools, type Setup } from './project.ts';

describe('a tool without subjects', () => {
  // In the order default, accept_edits, explore, bypass, dont_ask.
  it.each<[string, Setup, string]>([
    ['refund', {}, 'ask ask deny allow deny'],
    ['lookup', {}, 'allow allow allow allow allow'],
    ['mcp__github__list', {}, 'allow allow allow allow allow'],
    ['mcp__github__list', { ask: ['mcp__github__*'] }, 'ask ask deny ask deny'],
    ['mcp__github__list', { deny: ['mcp__*'] }, 'deny deny deny deny deny'],
    ['mcp__github__merge', { allow: ['mcp__github__*'] }, 'allow allow deny allow allow'],
    ['refund', { needsApproval: false }, 'allow allow deny allow allow'],
    ['refund', { needsApproval: false, ask: ['refund'] }, 'ask ask deny ask deny'],
    ['lookup', { needsApproval: true }, 'ask ask deny allow deny'],
    ['lookup', { needsApproval: true, allow: ['lookup'] }, 'allow allow allow allow allow'],
    ['refund', { needsApproval: true, grants: ['refund'] }, 'allow allow deny allow allow'],
    ['refund', { grants: ['refund'], ask: ['refund'] }, 'ask ask deny ask deny'],
    ['refund', { grants: ['refund', '*'], allow: ['refund'], deny: ['refund'] }, 'deny deny deny deny deny'],
    ['refund', { grants: ['refund(', 'lookup'] }, 'ask ask deny allow deny'],
  ])('%s under %j: %s', (name, setup, expected) => {
    const decisions = permissionModeSchema.options.map(
      (mode) => judge(name, [], { ...setup, mode }).decision,
    );
    expect(decisions.map(({ behavior }) => behavior).join(' ')).toBe(expected);
  });

  it('offers its name to remember, unless an ask rule would outrank that', () => {
    expect(judge('refund', []).decision).toEqual({ behavior: 'ask', rules: ['refund'] });
    expect(judge('refund', [], { ask: ['refund'] }).decision).toEqual({ behavior: 'ask' });
  });

  it('is forbidden only by a deny rule', () => {
    expect(judge('refund', [], { deny: ['ref*'] }).forbidden).toBe('The rule "ref*" denies it.');
    expect(judge('refund', [], { mode: 'explore' }).forbidden).toBeUndefined();
  });
});

describe("a custom tool's subjects", () => {
  it('meet relative rules after ".." is resolved', () => {
    const setup = { allow: ['Edit(out/**)'] };
    expect(judge('upload', [{ kind: 'write', path: './out/a' }], setup).decision.behavior).toBe('allow');
    expect(judge('upload', [{ kind: 'write', path: 'out/../a' }], setup).decision.behavior).toBe('ask');
  });

  it('meet command patterns under its own name', () => {
    const behavior = (...argv: string[]) =>
      judge('upload', [{ kind: 'command', argv }], { allow: ['upload(put * --to stag*)'] }).decision.behavior;

    expect(behavior('put', 'a', 'b', '--to', 'staging')).toBe('allow');
    expect(behavior('put', 'a', '--to', 'production')).toBe('ask');
  });

  it('still ask when the tool wants approval, until a rule covers them', () => {
    const subjects = [{ kind: 'read', path: 'a.txt' }] as const;
    const rules = ['Grep(./a.txt)'];

    expect(judge('Grep', subjects, { needsApproval: true }).decision).toEqual({ behavior: 'ask', rules });
    expect(judge('Grep', subjects, { needsApproval: true, grants: rules }).decision.behavior).toBe('allow');
  });
});

describe('a rule that cannot match', () => {
  it.each([
    ['', 'write Tool or Tool(pattern)'],
    ['Bash(npm test', 'did you mean "Bash(npm test)"?'],
    ['Bash: npm test', 'did you mean "Bash(npm test)"?'],
    ['Bash()', 'did you mean "Bash"?'],
    ['bash(ls)', 'did you mean "Bash(ls)"?'],
    ['read(.env)', 'did you mean "Read(.env)"?'],
    ['refnd', 'did you mean "refund"?'],
    ['WebFetch', 'the tools are Bash, Read'],
    ['refund(81)', 'did you mean "refund"?'],
    ['mcp__github', 'did you mean "mcp__github__*"?'],
    ['mcp__GitHub__*', 'letter case matters'],
    ['Bash(npm test && npm run build)', 'write one rule for each'],
    ['Bash(git:* push)', 'belongs at the end'],
    ['Bash(echo "a)', 'unfinished "'],
    ['Read(src:*)', 'did you mean src/**?'],
    ['Read(src/../a)', '".." is resolved'],
    ['Read($HOME/a)', 'only "~/" is expanded'],
    ['Read(!a)', 'cannot be negated'],
    ['Read(src/{a,b)', 'must close'],
    [String.raw`Read(src\a.ts)`, 'separated by "/"'],
  ])('%j is refused: %s', (rule, advice) => {
    expect(() => compilePolicy({ deny: [rule] }, { tools, complete: true })).toThrow(
      expect.objectContaining({ code: 'invalid_config', message: expect.stringContaining(advice) }),
    );
  });

  it('may name a tool that a toolset could still bring, but not a known one in the wrong case', () => {
    const compile = (rule: string) => () => compilePolicy({ allow: [rule] }, { tools, complete: false });

    expect(compile('mcp__linear__*')).not.toThrow();
    expect(compile('Refund')).toThrow('did you mean "refund"?');
    expect(compile('mcp__linear')).toThrow('did you mean "mcp__linear__*"?');
  });

  it('includes a path rule for an agent whose tools report no paths', () => {
    const known = { tools: { refund: tools['refund']! }, complete: true };
    expect(() => compilePolicy({ deny: ['Read(.env)'] }, known)).toThrow('no tool is named Read');
  });
});
