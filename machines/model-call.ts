import { assign, setup } from 'xstate';
import type { ErrorInfo } from '../src/core/errors.ts';
import { type Address, effect, port } from './ports.ts';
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

/** One answer from some model: attempt, back off, fall back to the next. */
export const modelCallChart = setup({
  types: {
    input: {} as ModelCallInput,
    context: {} as ModelCallContext,
    output: {} as { error: ErrorInfo | null },
  },
  actors: {
    /** Streams one response into the journal, or reports why not. */
    attempt: port<Failure | null, ModelCallContext>('attempt'),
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
    succeeded: ({ context }) => context.failure === null,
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
  output: ({ context }) => ({ error: context.failure?.error ?? null }),
  initial: 'starting',
  states: {
    starting: {
      description: 'A backoff that a crash cut short keeps its deadline.',
      always: [{ guard: 'hasDeadline', target: 'backingOff' }, { target: 'attempting' }],
    },
    attempting: {
      description: 'One request. Tokens go straight to listeners, not through the chart.',
      invoke: {
        src: 'attempt',
        input: ({ context }) => context,
        onDone: { target: 'judging', actions: assign({ failure: ({ event }) => event.output }) },
      },
    },
    judging: {
      always: [
        { guard: 'succeeded', target: 'answered' },
        { guard: 'worthRetrying', target: 'backingOff', actions: ['countAttempt', 'recordRetry'] },
        { guard: 'hasFallback', target: 'fallingBack' },
        { target: 'failed' },
      ],
    },
    backingOff: {
      description: 'Waits with jitter, or for as long as the provider asked.',
      invoke: { src: 'wait', input: ({ context }) => context, onDone: 'attempting' },
    },
    fallingBack: {
      description: 'This model is spent: the next one starts afresh.',
      entry: ['takeNextModel', 'recordRetry'],
      always: 'attempting',
    },
    answered: { type: 'final' },
    failed: { type: 'final' },
  },
});
