import { describe, expect, it } from 'vitest';
import { elicit } from '../../src/mcp/elicitation.ts';

async function answering(request, answers) {
  const asked = [];
  const ask = async (question, choices) => answers[asked.push({ question, choices }) - 1];
  return { asked, result: await elicit('shop', { message: 'Tell me', ...request }, ask) };
}

const form = (properties, required = Object.keys(properties)) => ({
  requestedSchema: { type: 'object', properties, required },
});

describe('a form', () => {
  it.each([
    [{ type: 'string' }, ' 42 ', '42'],
    [{ type: 'string' }, 'Skip', 'Skip'],
    [{ type: 'string', default: 'x' }, '', 'x'],
    [{ type: 'integer' }, '-7', -7],
    [{ type: 'number' }, '2.5', 2.5],
    [{ type: 'boolean' }, 'No', false],
    [{ type: 'boolean' }, 'y', true],
    [{ type: 'string', enum: ['a', 'A'] }, 'A', 'A'],
    [{ type: 'string', enum: ['skip', 'run'], default: 'run' }, 'Skip', 'skip'],
    [{ type: 'string', enum: ['p1'], enumNames: ['Cats'] }, 'cats', 'p1'],
    [{ type: 'array', items: { type: 'string', enum: ['a', 'b'] } }, 'B, a,b', ['b', 'a']],
    [{ type: 'array', items: { anyOf: [{ const: 'x', title: 'Red, dark' }] } }, 'Red, dark', ['x']],
  ])('reads an answer for %j: %j', async (field, answer, value) => {
    const { result } = await answering(form({ field }), [answer]);
    expect(result).toEqual({ action: 'accept', content: { field: value } });
  });

  it.each([
    [{ type: 'integer', maximum: 10 }, '11', '10'],
    [{ type: 'integer' }, '1.5', '1'],
    [{ type: 'number' }, '1,5', '1.5'],
    [{ type: 'boolean' }, 'perhaps', 'yes'],
    [{ type: 'string', format: 'email' }, 'nobody', 'a@example.com'],
    [{ type: 'string' }, ' ', 'x'],
  ])('asks again for %j after %j', async (field, wrong, right) => {
    const { asked, result } = await answering(form({ field }), [wrong, right]);
    expect(asked[1].question).toContain('That answer does not fit');
    expect(result.action).toBe('accept');
  });

  it('names the server and the field, and lets an optional one be skipped', async () => {
    const size = { type: 'string', title: 'Size', enum: ['S', 'M'] };
    expect(await answering(form({ size }, []), ['skip'])).toEqual({
      asked: [{ question: 'MCP server "shop" asks: Tell me\nSize (optional)', choices: ['S', 'M', 'Skip'] }],
      result: { action: 'accept', content: {} },
    });
  });

  it('sends nothing when the person declines midway, or three answers do not fit', async () => {
    const fields = form({ a: { type: 'string' }, b: { type: 'integer' } });
    expect((await answering(fields, ['secret', undefined])).result).toEqual({ action: 'decline' });
    expect((await answering(fields, ['secret', 'x', 'y', 'z'])).result).toEqual({ action: 'cancel' });
  });

  it('without fields is a confirmation, which only a yes accepts', async () => {
    expect((await answering(form({}), ['Accept'])).result).toEqual({ action: 'accept', content: {} });
    expect((await answering(form({}), ['not yet'])).result).toEqual({ action: 'decline' });
  });
});

describe('a link', () => {
  it('is shown with its host, and is declined unasked unless it is a web address', async () => {
    const shown = await answering({ mode: 'url', url: 'https://pay.example/x' }, ['Done']);
    expect(shown.asked[0].question).toContain('If you trust pay.example, open https://pay.example/x');
    expect(shown.result).toEqual({ action: 'accept' });

    const refused = await answering({ mode: 'url', url: 'file:///notes.txt' }, ['Done']);
    expect(refused).toEqual({ asked: [], result: { action: 'decline' } });
  });
});
