import type * as FastCheck from 'fast-check';
import { ModelError } from '../../core/errors.ts';
import type { ScriptedCall, ScriptedTurn } from '../scripted-model.ts';

/** Something that a user, or fate, does to a session. */
export type UserAction = {
  /** How many promise turns pass first, which lands the action anywhere in a run; or until the session rests. */
  after: number | 'rest';
} & (
  | { type: 'send' | 'steer' | 'interrupt' }
  /** Answers the pending request at place `pick`. With `twice`, the answer is sent again, as by a double click. */
  | { type: 'answer'; pick: number; choice: 'accept' | 'remember' | 'deny'; twice: boolean }
  /** The process dies, and another takes over: on the same store, or from a snapshot in an empty one. */
  | { type: 'crash' | 'restore' }
);

/** One generated run: what the models say, what the user does, and how long things take. */
export interface Scenario {
  script: ScriptedTurn[];
  /** What every worker says. */
  workerScript: ScriptedTurn[];
  actions: UserAction[];
  /** Promise turns that successive tool runs, model calls and store writes take, used round and round. */
  delays: number[];
  /** The process dies at this store write, counted from 1, just before or just after it lands. */
  crashAt?: { write: number; landed: boolean };
}

/** The one unknown tool that a script calls on purpose. */
export const NO_SUCH_TOOL = 'no_such_tool';

/** The `fast-check` module, by its default or its namespace import. */
type Arbitraries = Pick<
  typeof FastCheck,
  'array' | 'boolean' | 'constant' | 'constantFrom' | 'nat' | 'oneof' | 'record'
>;

/** The tools that a generated script may call, each with an arbitrary for its input. */
export type ToolInputs = Record<string, FastCheck.Arbitrary<unknown>>;

/** Arbitrary model scripts: text, reasoning, calls good and bad, cut-off output and failures. */
export function scripts(fc: Arbitraries, inputs: ToolInputs): FastCheck.Arbitrary<ScriptedTurn[]> {
  const names = Object.keys(inputs);
  const call: FastCheck.Arbitrary<ScriptedCall> = fc.oneof(
    ...Object.entries(inputs).map(([name, input]) => ({
      weight: 4,
      arbitrary: fc.record({ name: fc.constant(name), input, id: fc.constantFrom('same', undefined) }),
    })),
    { weight: 1, arbitrary: fc.constant({ name: NO_SUCH_TOOL }) },
    {
      weight: 1,
      arbitrary: fc.record({ name: fc.constantFrom(...names), arguments: fc.constant('{"cut": "of') }),
    },
  );

  const oddTurn = fc.constantFrom<ScriptedTurn>(
    { reasoning: 'Let me think.' },
    { text: 'An answer that is cut', finish: 'length' },
    { text: 'Half an answer', error: new ModelError('stream_failed', 'The stream was cut') },
    { error: new ModelError('model_rejected', 'The request was refused') },
  );
  const turn: FastCheck.Arbitrary<ScriptedTurn> = fc.oneof(
    {
      weight: 6,
      arbitrary: fc.record({
        text: fc.constantFrom('', 'I will look into it.'),
        calls: fc.array(call, { minLength: 1, maxLength: 4 }),
      }),
    },
    { weight: 1, arbitrary: fc.constant('That is all for now.') },
    { weight: 1, arbitrary: oddTurn },
  );
  return fc.array(turn, { minLength: 1, maxLength: 5 });
}

/** Arbitrary user actions at arbitrary moments. */
export function userActions(fc: Arbitraries): FastCheck.Arbitrary<UserAction[]> {
  const after = fc.oneof(fc.constant('rest' as const), fc.nat(20), fc.nat(120), fc.nat(400));
  const plain = fc.record({ after, type: fc.constantFrom('send', 'steer', 'interrupt', 'crash', 'restore') });
  const answer = fc.record({
    after,
    type: fc.constant('answer' as const),
    pick: fc.nat(5),
    choice: fc.constantFrom('accept', 'accept', 'remember', 'deny'),
    twice: fc.boolean(),
  });
  return fc.array(fc.oneof(plain, answer), { maxLength: 10 });
}

/** Arbitrary scenarios for `simulate`. Pass your own `fast-check` module, and the tools that may be called. */
export function scenarios(fc: Arbitraries, inputs: ToolInputs): FastCheck.Arbitrary<Scenario> {
  return fc.record({
    script: scripts(fc, inputs),
    workerScript: scripts(fc, inputs).map((script) => script.slice(0, 2)),
    actions: userActions(fc),
    delays: fc.array(fc.oneof(fc.constant(0), fc.nat(60)), { minLength: 1, maxLength: 7 }),
  });
}
