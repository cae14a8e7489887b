import { forEachChild, parse, type AndOr, type Command, type Redirect, type SyntaxNode } from 'unbash';
import type { Subject } from '../../../core/permission.ts';
import { assignmentSubjects, judgeCommand, MAX_DEPTH, type Flow, type Setting } from './command.ts';
import { spend, unknown, type Directory, type Line } from './line.ts';
import { notUnderstood } from './programs/flags.ts';
import { influenceOf } from './programs/variables.ts';
import { hazardsOf, redirectedUses } from './syntax.ts';
import { useSubjects } from './uses.ts';
import { isUnknown, shown, spell, UNKNOWN, type Spelling } from './words.ts';

const MAX_DIRECTORIES = 4;

/** Keeps the walk within the stack, since even a long sum is a deep tree. */
const MAX_HEIGHT = 400;

/** The syntax that counts as one level of nesting. */
const NESTING = new Set<SyntaxNode['type']>(['Script', 'CompoundList', 'ParameterExpansion']);

/** Where a piece of syntax is judged. */
interface Position {
  line: Line;
  /** Every directory that the shell could be in. */
  directories: Directory[];
  found: Subject[];
  depth: number;
  /** How many nodes of the syntax tree are above. */
  height: number;
}

/** Adds the subjects of shell text to `found`, and says where it may leave the shell. */
export async function walkScript(
  text: string,
  { line, directory, found, depth }: Omit<Setting, 'script'>,
): Promise<Directory[]> {
  const { ok, failed } = await visit(parse(text), {
    line,
    directories: [directory],
    found,
    depth,
    height: 0,
  });
  return union(ok, failed);
}

function union(...lists: Directory[][]): Directory[] {
  const all = [...new Set(lists.flat())];
  return all.length > MAX_DIRECTORIES ? [...new Set([...all.slice(0, MAX_DIRECTORIES - 1), undefined])] : all;
}

function either(directories: Directory[]): Flow {
  return { ok: directories, failed: directories };
}

function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => void children.push(child));
  return children;
}

async function visit(node: SyntaxNode, outer: Position): Promise<Flow> {
  const at = { ...outer, depth: outer.depth + (NESTING.has(node.type) ? 1 : 0), height: outer.height + 1 };
  if (at.depth > MAX_DEPTH || at.height > MAX_HEIGHT) throw new RangeError('it nests too deeply');
  at.found.push(...hazardsOf(node));

  switch (node.type) {
    case 'Command':
      return visitCommand(node, at);
    case 'AndOr':
      return visitAndOr(node, at);
    case 'Script':
    case 'CompoundList':
    case 'BraceGroup':
      return visitSequence(childrenOf(node), at);
    case 'Statement': {
      const flow = await visit(node.command, at);
      return node.background ? either(at.directories) : flow;
    }
    case 'Pipeline':
      if (node.commands.length === 1) return visitBranches(node.commands, at);
      for (const command of node.commands) await visit(command, at);
      return either(at.directories);
    case 'Redirected':
      return visitBranches([...node.redirects, node.command], at);
    case 'Redirect':
      await visitRedirect(node, at);
      return visitBranches(childrenOf(node), at);
    case 'Subshell':
    case 'ProcessSubstitution':
    case 'CommandExpansion': {
      const { ok } = await visitBranches(childrenOf(node), at);
      // `${ command; }` runs in the calling shell.
      if (
        node.type === 'CommandExpansion' &&
        node.text.startsWith('${') &&
        ok.length > at.directories.length
      ) {
        at.found.push(unknown('command', notUnderstood(node.text)));
      }
      return either(at.directories);
    }
    case 'For':
    case 'ArithmeticFor':
    case 'While':
    case 'Select':
      return visitLoop(node, at);
    default:
      return visitBranches(childrenOf(node), at);
  }
}

/** Nodes that each run after the one before. */
async function visitSequence(nodes: readonly SyntaxNode[], at: Position): Promise<Flow> {
  let flow = either(at.directories);
  for (const node of nodes) flow = await visit(node, { ...at, directories: union(flow.ok, flow.failed) });
  return flow;
}

/** Nodes of which any may run or be skipped. */
async function visitBranches(nodes: readonly SyntaxNode[], at: Position): Promise<Flow> {
  let { directories } = at;
  for (const node of nodes) {
    const { ok, failed } = await visit(node, { ...at, directories });
    if (ok !== directories || failed !== directories) directories = union(directories, ok, failed);
  }
  return either(directories);
}

async function visitAndOr({ commands, operators }: AndOr, at: Position): Promise<Flow> {
  let flow: Flow = { ok: at.directories, failed: [] };

  for (const [index, command] of commands.entries()) {
    const onFailure = operators[index - 1] === '||';
    const reached = onFailure ? flow.failed : flow.ok;
    // A command that seems out of reach is judged all the same.
    const next = await visit(command, { ...at, directories: reached.length > 0 ? reached : at.directories });
    if (reached.length === 0) continue;

    flow = onFailure
      ? { ok: union(flow.ok, next.ok), failed: next.failed }
      : { ok: next.ok, failed: union(flow.failed, next.failed) };
  }
  return flow;
}

/** A second turn starts wherever the first ended, and sees what the first changed. */
async function visitLoop(node: SyntaxNode, at: Position): Promise<Flow> {
  const { changed, relinked } = at.line;
  const body = childrenOf(node);
  const { ok } = await visitBranches(body, at);

  const moved = !at.directories.includes(undefined) && ok.some((each) => !at.directories.includes(each));
  if (!moved && changed === at.line.changed && relinked === at.line.relinked) return either(ok);

  const again = body.filter(({ type }) => type === 'CompoundList');
  return visitBranches(again, { ...at, directories: moved ? union(ok, [undefined]) : ok });
}

async function visitRedirect(redirect: Redirect, { line, directories, found }: Position): Promise<void> {
  for (const { text, glob } of redirect.target ? spell(redirect.target) : []) {
    spend(line, 1);
    const uses = redirectedUses(redirect, glob === undefined ? text : UNKNOWN + text);
    if (!uses) found.push(unknown('write', notUnderstood(redirect.operator + text)));

    for (const use of uses ?? []) {
      for (const directory of directories) {
        const subjects = await useSubjects(use, directory, line);
        found.push(...subjects);
        line.changed ||= use.kind === 'write' && subjects.length > 0;
      }
    }
  }
}

async function visitCommand(command: Command, at: Position): Promise<Flow> {
  // Words are expanded before redirections are opened.
  const children = childrenOf(command).filter(({ type }) => type !== 'Redirect');
  await visitBranches([...children, ...command.redirects.filter(({ type }) => type === 'Redirect')], at);

  const words = [...(command.name ? [command.name] : []), ...command.args].flatMap(spellArgument);
  const found = withAssignments(command, words, at.found);
  if (words.length === 0) return either(at.directories);

  const flows: Flow[] = [];
  for (const directory of at.directories) {
    const setting = { ...at, found, directory, input: inputOf(command), script: walkScript };
    flows.push(await judgeCommand(words, setting));
  }

  // A redirection that cannot be opened fails the command before it starts.
  const unstarted = command.redirects.length > 0 ? at.directories : [];
  return {
    ok: union(...flows.map(({ ok }) => ok)),
    failed: union(unstarted, ...flows.map(({ failed }) => failed)),
  };
}

function spellArgument(argument: Command['args'][number]): Spelling[] {
  if (argument.type === 'Word') return spell(argument);

  const value = argument.value.type === 'Word' ? spell(argument.value) : [];
  const known = value.length === 1 && !argument.index && !argument.append;
  return [
    { text: known ? `${argument.name}=${value[0]?.text}` : `${argument.name}=${UNKNOWN}${argument.text}` },
  ];
}

/** Variables that can change what a command does wrap it, as `env` would. Returns where the command belongs. */
function withAssignments(command: Command, words: readonly Spelling[], found: Subject[]): Subject[] {
  const assignments = command.prefix.filter((each) => each.type === 'Assignment');
  if (assignments.every(({ name }) => influenceOf(name) === 'none')) return found;

  const texts = [...assignments.flatMap(spellArgument), ...words].map(({ text }) => text);
  const unresolved = texts.findIndex(isUnknown);
  const touches = assignmentSubjects(assignments.map(({ name }) => name));
  found.push({
    kind: 'command',
    argv: texts.map(shown),
    touches,
    ...(unresolved >= 0 && { unresolvedFrom: unresolved }),
  });
  return touches;
}

function inputOf({ redirects }: Command): string | undefined {
  const source = redirects.findLast(({ type }) => type !== 'Redirect');
  return source?.type === 'HereDoc' ? source.body.text : source?.target?.value;
}
