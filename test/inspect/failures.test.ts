import { inspect as print } from 'node:util';
import { expect, test } from 'vitest';
import { memoryStore } from 'agentchart';
import { SECRET, secretive } from './secrets.ts';

const broken = () => Promise.reject(Object.assign(new Error(SECRET), { detail: SECRET }));

test.each([
  ['a model', 'fail', {}],
  ['a store', 'look', { store: { ...memoryStore(), append: broken } }],
  ['a lease', 'look', { store: { ...memoryStore(), acquire: broken } }],
  ['the instructions', 'look', { instructions: broken }],
  ['middleware', 'look', { middleware: [{ reply: broken }] }],
])("the error of %s reaches the caller, and not a session's inspector", async (_what, message, options) => {
  const seen = [];
  function inspect({ event, snapshot: { context, output, error } = {}, action }) {
    seen.push(print([event, context, output, error, action?.params], { depth: 4 }));
  }

  const outcome = await secretive({ ...options, inspect })
    .session()
    .send(message).result;
  expect(outcome).toMatchObject({ status: 'failed', error: { message: expect.stringContaining(SECRET) } });
  expect(seen).not.toEqual([]);
  expect(seen.filter((text) => text.includes(SECRET)).slice(0, 1)).toEqual([]);
});
