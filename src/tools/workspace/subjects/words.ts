import { homedir } from 'node:os';
import type { CommandExpansionPart, Word, WordPart } from 'unbash';

/** Marks where a word holds text that is known only when the line runs. No shell line can contain it. */
export const UNKNOWN = '\0';

/** What a process substitution turns into. Its command is judged separately. */
export const PIPE = '/dev/fd/63';

const MAX_BRACE_WORDS = 256;

/** A word with its quotes removed. `glob` is the same with its literal parts escaped, if it has wildcards. */
export interface Spelling {
  text: string;
  glob?: string;
}

/** Whether any of a word is known only when the line runs. */
export function isUnknown(word: string): boolean {
  return word.includes(UNKNOWN);
}

/** A word as a person would recognise it. */
export function shown(word: string): string {
  return word.replaceAll(UNKNOWN, '');
}

/** The words that one word becomes, short of matching globs. */
export function spell(word: Word): Spelling[] {
  const { pos, end, value } = word;
  const parts = word.parts ?? [{ type: 'Literal', pos, end, value, text: word.text }];
  const unknown = [{ text: UNKNOWN + word.value }];
  let spellings = [{ text: '', pattern: '' }];

  for (const part of parts) {
    const choices = part.type === 'BraceExpansion' ? alternatives(part.text) : [textOf(part)];
    if (spellings.length * choices.length > MAX_BRACE_WORDS) return unknown;

    spellings = spellings.flatMap(({ text, pattern }) =>
      choices.map((choice) => ({
        text: text + choice,
        pattern: pattern + (part.type === 'Glob' ? choice : escapeGlob(choice)),
      })),
    );
  }

  if (/^~[^/]|^\w+=(?:.*:)?~/s.test(word.text)) return unknown;
  // Braces are expanded first, so they can assemble a `~`, a variable's name or a bracket.
  if (parts.some((part) => part.type === 'BraceExpansion') && /[~$[]/.test(word.text)) return unknown;

  const home = word.text.startsWith('~') ? homedir() : undefined;
  const wild = parts.some((part) => part.type === 'Glob');
  if (parts.some((part) => part.type === 'Glob' && !/^(?:[*?]+|\[[!^]?[\w.-]+\])$/.test(part.text)))
    return unknown;

  return spellings
    .filter(({ text }) => text !== '' || spellings.length === 1)
    .map(({ text, pattern }) => ({
      text: home ? home + text.slice(1) : text,
      ...(wild && { glob: home ? escapeGlob(home) + pattern.slice(1) : pattern }),
    }));
}

function escapeGlob(text: string): string {
  return text.replace(/[\\*?[\]]/g, '\\$&');
}

/** Plain lists only. Ranges, nesting, quotes and wildcards inside braces are left unknown. */
function alternatives(braces: string): string[] {
  return /^\{[\w./@%+=:-]*(?:,[\w./@%+=:-]*)+\}$/.test(braces)
    ? braces.slice(1, -1).split(',')
    : [UNKNOWN + braces];
}

function textOf(part: WordPart, quoted = false): string {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
    case 'Glob':
      return part.value;
    case 'DoubleQuoted':
    case 'LocaleString':
      return part.parts.map((inner) => textOf(inner, true)).join('');
    case 'ProcessSubstitution':
      return PIPE;
    case 'CommandExpansion':
      return (quoted ? quotedDocument(part) : undefined) ?? UNKNOWN + part.text;
    default:
      return /^\$(?:HOME|\{HOME\})$/.test(part.text) && (quoted || !/\s/.test(homedir()))
        ? homedir()
        : UNKNOWN + part.text;
  }
}

/** The text of `$(cat <<'EOF' … EOF)`, the usual way to pass a commit message. */
function quotedDocument({ script }: CommandExpansionPart): string | undefined {
  const [statement, ...others] = script?.commands ?? [];
  const command = statement?.command;
  if (others.length > 0 || command?.type !== 'Command' || command.name?.text !== 'cat') return undefined;

  const [document, ...rest] = [...command.prefix, ...command.suffix];
  if (rest.length > 0 || document?.type !== 'HereDoc' || document.operator !== '<<') return undefined;
  return document.delimiter?.quoted && !document.descriptor
    ? document.body.text.replace(/\n+$/, '')
    : undefined;
}
