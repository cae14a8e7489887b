import { parseDocument } from 'yaml';
import { isRecord } from '../../core/json.ts';

/** What a SKILL.md says. */
interface SkillFile {
  name: string;
  description: string;
  body: string;
  /** It is meant for people to invoke, not for the model. */
  hidden: boolean;
}

const MAX_FRONT_MATTER = 16_000;
const MAX_NAME = 64;
const MAX_DESCRIPTION = 2000;

/** A field on one line, in plain text. */
const PLAIN_FIELD = /^(description|argument-hint):[ \t]+([^\s"'|>].*)$(?!\n[ \t]+\S)/gim;

function readFields(yaml: string, firstLine: number): Map<string, unknown> {
  // People write a description as prose, where ": " would be a YAML error and " #" would cut it short.
  const quoted = yaml.replace(PLAIN_FIELD, (_line, key, value) => `${key}: ${JSON.stringify(value)}`);
  // With the failsafe schema a name such as 2048 or no stays text.
  const document = parseDocument(quoted, { schema: 'failsafe', prettyErrors: false, logLevel: 'silent' });

  const [error] = document.errors;
  if (error) {
    const line = firstLine + quoted.slice(0, error.pos[0]).split('\n').length - 1;
    throw new Error(`its front matter is not valid YAML (line ${line}: ${error.message})`);
  }

  const fields: unknown = document.toJS();
  const entries = isRecord(fields) ? Object.entries(fields) : [];
  return new Map(entries.map(([key, value]) => [key.toLowerCase(), value]));
}

function oneLine(fields: Map<string, unknown>, key: string, limit: number): string {
  const value = fields.get(key) ?? '';
  if (typeof value !== 'string') throw new Error(`its ${key} is not text`);

  const line = value.normalize().replaceAll(/\s+/g, ' ').trim();
  if (line === '') throw new Error(`its front matter has no ${key}`);
  if (line.length > limit) throw new Error(`its ${key} is longer than ${limit} characters`);
  return line;
}

/** Reads the front matter and the body. Throws a clause that says what is wrong. */
export function parseSkillFile(text: string): SkillFile {
  const lines = text.split('\n');
  const start = lines.findIndex((line) => line.trim() !== '');
  if (lines[start]?.trim() !== '---')
    throw new Error('it does not begin with front matter between "---" lines');

  const end = lines.findIndex((line, index) => index > start && line.trimEnd() === '---');
  if (end === -1) throw new Error('its front matter has no closing "---" line');

  const yaml = lines.slice(start + 1, end).join('\n');
  if (yaml.length > MAX_FRONT_MATTER) {
    throw new Error(`its front matter is longer than ${MAX_FRONT_MATTER} characters`);
  }

  // Text that was copied from a web page has no-break spaces, which YAML does not take for spaces.
  const fields = readFields(yaml.replaceAll('\u00A0', ' '), start + 2);
  return {
    name: oneLine(fields, 'name', MAX_NAME),
    description: oneLine(fields, 'description', MAX_DESCRIPTION),
    body: lines
      .slice(end + 1)
      .join('\n')
      .trim(),
    hidden: /^(true|yes)$/i.test(String(fields.get('disable-model-invocation'))),
  };
}
