import { assign, setup } from 'xstate';
import type { ErrorInfo } from '../src/core/errors.ts';
import { type Address, effect, output, port } from './ports.ts';
import type { Progress } from './progress.ts';

/** What the model is called for. `retry` is where a process that died had got to. */
export interface ModelCallInput extends Address {
  purpose: 'reply' | 'summary';
  retry: Progress['retry'];
}

/** The attempt in hand. `until` is an absolute time, so a backoff survives a restart. */
export interface ModelCallContext extends Omit<ModelCallInput, 'retry'> {
  modelIndex: number;
  attempt: number;
  until: number;
  failure: Failure | null;
}

/** A failed attempt, with what is needed to choose the next. */
export interface Failure {
  error: ErrorInfo;
  /** When the same model could be tried again, or null if that would not help. */
  retryAt: number | null;
  /** Whether another model might do better. */
  blamesModel: boolean;
  attempts: number;
  models: number;
}

/** How a model call ended: with a response, which may have made calls, or with the last failure. */
export interface ModelCallOutput {
  madeCalls: boolean;
  error: ErrorInfo | null;
}

/** What one attempt led to. */
export type Attempt = { madeCalls: boolean; failure: Failure | null };

/** One answer from some model: attempt, back off, fall back to the next. */
export const modelCallChart = setup({
  types: {
    input: {} as ModelCallInput,
    context: {} as ModelCallContext,
    output: {} as ModelCallOutput,
  },
  actors: {
    /** Streams one response into the journal, or reports why not. */
    attempt: port<Attempt, ModelCallContext>('attempt'),
    /** Commits the journal, then waits for the deadline. */
    wait: port<void, ModelCallContext>('wait'),
  },
  actions: {
    recordRetry: effect,
    countAttempt: assign(({ context }) => ({
      attempt: context.attempt + 1,
      until: context.failure?.retryAt ?? 0,
    })),
    takeNextModel: assign(({ context }) => ({ modelIndex: context.modelIndex + 1, attempt: 1, until: 0 })),
  },
  guards: {
    hasDeadline: ({ context }) => context.until > 0,
    succeeded: (_, { failure }: Attempt) => failure === null,
    worthRetrying: ({ context: { failure, attempt } }) => !!failure?.retryAt && attempt < failure.attempts,
    hasFallback: ({ context: { failure, modelIndex } }) =>
      !!failure?.blamesModel && modelIndex + 1 < failure.models,
  },
}).createMachine({
  id: 'model-call',
  context: ({ input: { retry, ...call } }) => ({
    ...call,
    ...(retry ?? { modelIndex: 0, attempt: 1, until: 0 }),
    failure: null,
  }),
  output: ({ event }) => event.output as ModelCallOutput, // That of the final state.
  initial: 'attempting',
  states: {
    attempting: {
      description: 'One request. Tokens go straight to listeners, not through the chart.',
      // A backoff that a crash cut short keeps its deadline. The request is then not made.
      always: { guard: 'hasDeadline', target: 'backingOff' },
      invoke: {
        src: 'attempt',
        input: ({ context }) => context,
        onDone: [
          { guard: { type: 'succeeded', params: output }, target: 'answered' },
          { target: 'judging', actions: assign({ failure: ({ event }) => event.output.failure }) },
        ],
      },
    },
    judging: {
      always: [
        { guard: 'worthRetrying', target: 'backingOff', actions: ['countAttempt', 'recordRetry'] },
        { guard: 'hasFallback', target: 'fallingBack' },
        { target: 'failed' },
      ],
    },
    backingOff: {
      description: 'Waits with jitter, or for as long as the provider asked.',
      exit: assign({ until: 0 }),
      invoke: { src: 'wait', input: ({ context }) => context, onDone: 'attempting' },
    },
    fallingBack: {
      description: 'This model is spent: the next one starts afresh.',
      entry: ['takeNextModel', 'recordRetry'],
      always: 'attempting',
    },
    answered: {
      type: 'final',
      output: ({ event }) => ({ madeCalls: (event.output as Attempt).madeCalls, error: null }), // From `attempt`.
    },
    failed: { type: 'final', output: ({ context }) => ({ madeCalls: false, error: context.failure?.error }) },
  },
});
