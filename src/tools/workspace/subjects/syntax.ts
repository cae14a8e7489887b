import type { Redirection, SyntaxNode } from 'unbash';
import type { Subject } from '../../../core/permission.ts';
import { assignmentSubjects } from './command.ts';
import { unknown } from './line.ts';
import type { Use } from './programs/effect.ts';
import { holdsCredential, influenceOf } from './programs/variables.ts';

/** The shell evaluates a variable in arithmetic or a subscript as code, which can hold a command. */
const EVALUATES = unknown('command', 'It evaluates a variable, which could hold a command.');

const NUMBER = /^\s*-?\d+\s*$|^\$[?#]$/;

/** What a piece of syntax can hide, apart from the commands that are written inside it. */
export function hazardsOf(node: SyntaxNode): Subject[] {
  switch (node.type) {
    case 'Script':
      return (node.errors ?? [])
        .slice(0, 1)
        .map(({ message }) => unknown('command', `It could not be parsed: ${message}.`));
    case 'CommandExpansion':
    case 'ProcessSubstitution':
      return node.script ? [] : [unknown('command', 'A substitution could not be parsed.')];
    case 'Function':
      return [unknown('command', 'It defines a function, which changes what later commands mean.')];
    case 'Coproc':
    case 'FileDescriptorVariable':
    case 'ArithmeticCommandExpansion':
    case 'ArrayValue':
      return [EVALUATES];
    case 'ArithmeticExpansion':
    case 'ArithmeticCommand':
      return /^[\d\s$()[\]+*/%<>=!&|^~?:,-]*$/.test('body' in node ? node.body : node.text)
        ? []
        : [EVALUATES];
    case 'ArithmeticWord':
      return NUMBER.test(node.value) ? [] : [EVALUATES];
    case 'TestUnary':
      return node.operator === '-v' || node.operator === '-R' ? [EVALUATES] : [];
    case 'TestBinary':
      return /^-(?:eq|ne|[lg][te])$/.test(node.operator) &&
        ![node.left, node.right].every(({ text }) => NUMBER.test(text))
        ? [EVALUATES]
        : [];
    case 'Assignment':
      return node.index ? [EVALUATES] : [];
    case 'For':
    case 'Select':
      return assignedBySyntax(node.name.value);
    case 'SimpleExpansion':
      return credentialSubjects(node.text.slice(1));
    case 'ParameterExpansion':
      return parameterHazards(node);
    default:
      return [];
  }
}

function parameterHazards(node: Extract<SyntaxNode, { type: 'ParameterExpansion' }>): Subject[] {
  const { parameter, prefix, index, operation } = node;
  const slices =
    operation?.type === 'Slice' &&
    ![operation.offset, operation.length].every((word) => NUMBER.test(word?.text ?? '0'));
  const evaluates =
    prefix === '!' ||
    slices ||
    (index !== undefined && !/^(?:\d+|[@*])$/.test(index.text)) ||
    operation?.type === 'Transform' ||
    operation?.type === 'Unknown';
  const assigns = operation?.type === 'Default' && operation.operator.endsWith('=');

  return [
    ...(evaluates ? [EVALUATES] : []),
    ...(assigns ? assignedBySyntax(parameter) : []),
    ...credentialSubjects(parameter),
  ];
}

function assignedBySyntax(name: string): Subject[] {
  if (influenceOf(name) === 'none') return [];
  return [{ kind: 'command', argv: [`${name}=…`], unresolvedFrom: 0, touches: assignmentSubjects([name]) }];
}

function credentialSubjects(name: string): Subject[] {
  return holdsCredential(name) ? [unknown('read', `$${name} may hold a secret.`)] : [];
}

/** What a redirection does to the word that it names. Undefined if it juggles descriptors in an unusual way. */
export function redirectedUses(
  redirect: Extract<Redirection, { type: 'Redirect' }>,
  path: string,
): Use[] | undefined {
  const { operator, descriptor } = redirect;
  const read: Use = { kind: 'read', path };
  const write: Use = { kind: 'write', path };

  if (operator.endsWith('&') && /^[12-]$/.test(path)) return [];
  if (operator === '<&' || (operator === '>&' && /^\d+-?$/.test(path))) return undefined;
  if (operator === '<>') return [read, write];
  if (operator !== '<') return [write];

  // A file that is open for reading can be reopened for writing, as /dev/stdout or /dev/fd/3.
  return descriptor?.type === 'FileDescriptor' && descriptor.value > 0 ? [read, write] : [read];
}
