import { validate } from '../core/schema.ts';
import type { ToolContext } from '../core/tool.ts';
import type { ElicitRequestParams, ElicitResult } from './sdk.ts';

type Ask = ToolContext['ask'];
type Form = Extract<ElicitRequestParams, { requestedSchema: unknown }>['requestedSchema'];
type Field = Form['properties'][string];
type Value = string | number | boolean | string[];

interface Choice {
  label: string;
  value: string | boolean;
}

const MAX_FIELDS = 50;
const MAX_TRIES = 3;
const SKIP = 'Skip';
const YES = /^(y|yes|true|ok|accept|done)$/i;
const NO = /^(n|no|false)$/i;

function choicesOf(field: Field): Choice[] {
  if (field.type === 'boolean') {
    return [
      { label: 'Yes', value: true },
      { label: 'No', value: false },
    ];
  }

  const source = field.type === 'array' ? field.items : field;
  if ('enum' in source) {
    const labels = 'enumNames' in source && Array.isArray(source.enumNames) ? source.enumNames : [];
    return source.enum.map((value, index) => ({ label: labels[index] ?? value, value }));
  }
  const titled = 'oneOf' in source ? source.oneOf : 'anyOf' in source ? source.anyOf : [];
  return titled.map((option) => ({ label: option.title, value: option.const }));
}

function choose(choices: Choice[], text: string): Choice | undefined {
  const spellings = ({ label, value }: Choice): string[] => [
    label.toLowerCase(),
    String(value).toLowerCase(),
  ];
  return (
    choices.find(({ label }) => label === text) ??
    choices.find(({ value }) => value === text) ??
    choices.find((choice) => spellings(choice).includes(text.toLowerCase()))
  );
}

/** What a typed answer means. Text that means nothing comes back as it is, for validation to refuse. */
function read(field: Field, choices: Choice[], text: string): Value {
  switch (field.type) {
    case 'boolean':
      return YES.test(text) || (NO.test(text) ? false : text);
    case 'number':
    case 'integer':
      return /^[+-]?(\d+(\.\d+)?|\.\d+)(e[+-]?\d{1,2})?$/i.test(text) ? Number(text) : text;
    case 'array': {
      const parts = choose(choices, text) ? [text] : text.split(',').map((part) => part.trim());
      return [...new Set(parts.filter(Boolean).map((part) => String(choose(choices, part)?.value ?? part)))];
    }
    case 'string':
      return choose(choices, text)?.value ?? text;
  }
}

function describe(key: string, field: Field, choices: Choice[], optional: boolean): string {
  const labelOf = (value: unknown): string =>
    choices.find((choice) => choice.value === value)?.label ?? String(value);
  const notes = [
    field.type === 'array' && 'several may be given, with commas between',
    field.default !== undefined && `default: ${[field.default].flat().map(labelOf).join(', ')}`,
    optional && 'optional',
  ].filter(Boolean);

  const title = [field.title ?? key, field.description].filter(Boolean).join(': ');
  return notes.length > 0 ? `${title} (${notes.join('; ')})` : title;
}

/** Asks for one field until the answer fits. A field that is skipped takes its default, if it has one. */
async function askField(
  ask: Ask,
  key: string,
  field: Field,
  required: boolean,
): Promise<{ value: Value | undefined } | 'decline' | 'cancel'> {
  const choices = choicesOf(field);
  const skippable = !required || field.default !== undefined;
  const labels = choices.map(({ label }) => label);
  if (skippable && !choose(choices, SKIP)) labels.push(SKIP);

  let complaint = '';
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const text = (await ask(complaint + describe(key, field, choices, !required), labels))?.trim();
    if (text === undefined) return 'decline';

    const skipped = text === '' || (text.toLowerCase() === SKIP.toLowerCase() && !choose(choices, text));
    if (skipped && skippable) return { value: field.default };

    const value = read(field, choices, text);
    const { problem } = text === '' ? { problem: 'An answer is needed.' } : await validate(field, value);
    if (problem === undefined) return { value };
    complaint = `That answer does not fit. ${problem}\n`;
  }
  return 'cancel';
}

async function confirm(ask: Ask, question: string, yes: string): Promise<boolean> {
  return YES.test((await ask(question, [yes, 'Decline']))?.trim() ?? '');
}

/** Puts a server's request to the person: one question for each field, and each names the server. */
export async function elicit(server: string, request: ElicitRequestParams, ask: Ask): Promise<ElicitResult> {
  const heading = `MCP server "${server}" asks: ${request.message}`;

  if (request.mode === 'url') {
    const url = new URL(request.url);
    if (!/^https?:$/.test(url.protocol)) return { action: 'decline' };
    const done = await confirm(ask, `${heading}\nIf you trust ${url.host}, open ${url.href}`, 'Done');
    return { action: done ? 'accept' : 'decline' };
  }

  const { properties, required = [] } = request.requestedSchema;
  const fields = Object.entries(properties);
  if (fields.length > MAX_FIELDS) throw new Error(`A form may have at most ${MAX_FIELDS} fields`);
  if (fields.length === 0 && !(await confirm(ask, heading, 'Accept'))) return { action: 'decline' };

  const askUnderHeading: Ask = (question, choices) => ask(`${heading}\n${question}`, choices);
  const answers: [string, Value][] = [];
  for (const [key, field] of fields) {
    const answer = await askField(askUnderHeading, key, field, required.includes(key));
    if (typeof answer === 'string') return { action: answer };
    if (answer.value !== undefined) answers.push([key, answer.value]);
  }
  return { action: 'accept', content: Object.fromEntries(answers) };
}
