import { cancel } from 'xstate';
import { newId } from '../src/core/ids.ts';
import { ROOT } from '../src/journal/state.ts';
import { type AgentContext, type AgentInput, agentSetup } from './agent-setup.ts';
import type { ModelCallInput } from './model-call.ts';
import { type Address, output } from './ports.ts';
import { NO_PROGRESS } from './progress.ts';

function address({ context: { journal, thread } }: { context: AgentContext }): Address {
  return { journal, thread };
}

function modelCall(purpose: ModelCallInput['purpose']): (args: { context: AgentContext }) => ModelCallInput {
  return (args) => ({ ...address(args), purpose, retry: args.context.progress.retry });
}

function announce(state: string): { type: 'announce'; params: { state: string } } {
  return { type: 'announce', params: { state } };
}

const takeCommand = { actions: ['takeCommand', 'review'] } as const;
const onInterrupt = { guard: 'interrupting', target: 'interrupting' } as const;
const onHandover = { guard: 'drainingInBackoff', target: 'releasing' } as const;
const wake = { guard: 'called', target: 'opening' } as const;

/** No lease, timer, socket or promise is held. Any command wakes the session. */
const resting = {
  tags: 'resting',
  always: wake,
  on: {
    send: { target: 'opening', actions: 'takeCommand' },
    resume: { target: 'opening', actions: 'takeCommand' },
    go: 'opening',
    restored: { actions: 'review' },
  },
} as const;

/** A task and a worker finish with their reply. The session's own chart stays for the next message. */
const ended = { ...resting, always: [{ guard: 'oneReply', target: 'finished' }, wake] } as const;

/**
 * The life of a conversation. Actors write records to the journal, `review` reads a few facts back into
 * `progress`, and guards choose the next state from those. So a restart takes the same path as any step.
 */
export const agentChart = agentSetup.createMachine({
  id: 'agent',
  context: ({ input, spawn }) => {
    const { sessionId = newId('ses'), worker }: AgentInput = { ...input };
    const journal = worker?.journal ?? newId('journal');
    if (!worker) spawn('journal', { id: 'journal', systemId: journal, input: { ...input, sessionId } });
    return {
      sessionId: worker ? '' : sessionId,
      journal,
      thread: worker?.thread ?? ROOT,
      progress: NO_PROGRESS,
      actors: [],
    };
  },
  output: ({ context }) => context.outcome as NonNullable<AgentContext['outcome']>, // Kept on entering `finished`.

  on: {
    send: takeCommand,
    resume: takeCommand,
    steer: takeCommand,
    interrupt: takeCommand,
    observe: takeCommand,
    compact: takeCommand,
    setMode: takeCommand,

    announce: { actions: 'emitEvent' },
    changed: { actions: 'review' },
    woken: { actions: ['wakeCalls', 'review'] },
    timeout: { description: 'A worker has run for too long.', actions: ['recordTimeout', 'review'] },
    'xstate.done.actor.call.*': { actions: ['forgetCall', 'review'] },
    restored: {
      description: 'Actors that XState restored do nothing. The journal says what is left.',
      target: '.opening',
    },
    broken: {
      description: 'The store failed, or the lease was lost.',
      target: '.failed',
      actions: ['dropCalls', 'review'],
    },
    'xstate.error.actor.*': { target: '.failed', actions: ['abandon', 'dropCalls', 'review'] },
  },

  initial: 'idle',
  states: {
    idle: { ...resting, description: 'No reply yet.' },

    opening: {
      description: 'Takes the lease, so that this is the only writer, and admits or refuses the commands.',
      entry: 'dropCalls',
      invoke: {
        src: 'open',
        input: address,
        onDone: { target: 'deciding', actions: ['review', 'armTimeout'] },
      },
    },

    deciding: {
      description: 'The next step. The first match wins.',
      always: [
        onInterrupt,
        { guard: 'concluded', target: 'ending' },
        { guard: 'draining', target: 'releasing' },
        { guard: 'replyDue', target: 'starting' },
        { guard: 'hasCalls', target: 'acting' },
        { guard: 'compactionDue', target: 'compacting' },
        { guard: 'noReply', target: 'releasing' },
        { guard: 'atLimit', target: 'reasoning', actions: 'beginWrapUp' },
        { target: 'reasoning' },
      ],
    },

    starting: {
      description: 'A reply begins, or goes on after a pause or a crash.',
      invoke: { src: 'begin', input: address, onDone: { target: 'deciding', actions: 'review' } },
      always: onInterrupt,
    },

    reasoning: {
      description: 'The model answers or calls tools.',
      entry: announce('reasoning'),
      invoke: {
        src: 'modelCall',
        input: modelCall('reply'),
        onDone: [
          { guard: { type: 'madeCalls', params: output }, target: 'acting', actions: 'review' },
          {
            guard: { type: 'tooLong', params: output },
            target: 'deciding',
            actions: ['requestCompaction', 'review'],
          },
          {
            guard: { type: 'modelFailed', params: output },
            target: 'ending',
            actions: { type: 'failReply', params: output },
          },
          { target: 'deciding', actions: 'review' },
        ],
      },
      always: [onInterrupt, onHandover],
    },

    acting: {
      description: 'One actor for each call. Calls that are safe together run together, the others alone.',
      entry: [announce('acting'), 'dispatchCalls'],
      on: {
        'xstate.done.actor.call.*': {
          guard: 'lastCall',
          target: 'deciding',
          actions: ['forgetCall', 'review'],
        },
      },
      always: [
        onInterrupt,
        { guard: 'callsWait', target: 'parking' },
        { guard: 'drained', target: 'releasing' },
        { guard: 'callsReady', actions: 'dispatchCalls' },
      ],
    },

    compacting: {
      description: 'A summary takes the place of the older messages. The journal stays whole.',
      entry: announce('compacting'),
      invoke: {
        src: 'modelCall',
        input: modelCall('summary'),
        onDone: [
          {
            guard: { type: 'modelFailed', params: output },
            target: 'deciding',
            actions: [{ type: 'recordFailedSummary', params: output }, 'review'],
          },
          { target: 'deciding', actions: 'review' },
        ],
      },
      always: [onInterrupt, onHandover],
    },

    interrupting: {
      description: 'Running tools are aborted, and get a short grace to finish.',
      entry: [announce('interrupting'), 'interruptCalls'],
      always: { guard: 'callsStopped', target: 'ending' },
    },

    ending: {
      description: 'Every call has a result before the reply ends. Partial text is kept.',
      invoke: { src: 'end', input: address, onDone: { target: 'deciding', actions: 'review' } },
    },

    parking: {
      description: 'Nothing can go on without an answer.',
      invoke: { src: 'pause', input: address, onDone: 'releasing' },
    },

    releasing: {
      description: 'A pause or an end is durable before it is announced.',
      entry: cancel('timeout'),
      invoke: { src: 'release', input: address, onDone: { target: 'released', actions: 'review' } },
    },

    released: {
      exit: 'reportRest',
      always: [
        { guard: { type: 'restsIn', params: { state: 'asking' } }, target: 'asking' },
        { guard: { type: 'restsIn', params: { state: 'submitted' } }, target: 'submitted' },
        { guard: { type: 'restsIn', params: { state: 'done' } }, target: 'done' },
        { guard: { type: 'restsIn', params: { state: 'interrupted' } }, target: 'interrupted' },
        { guard: { type: 'restsIn', params: { state: 'failed' } }, target: 'failed' },
        { target: 'idle' },
      ],
    },

    asking: { ...resting, description: 'A person must answer.', entry: announce('asking') },
    submitted: {
      ...resting,
      description: 'An external executor must deliver.',
      entry: announce('submitted'),
    },
    done: { ...ended, description: 'The reply is complete.', entry: announce('done') },
    interrupted: {
      ...ended,
      description: 'The reply was stopped.',
      entry: announce('interrupted'),
    },
    failed: { ...ended, description: 'The models or the store failed.', entry: announce('failed') },

    finished: { description: 'Only a task or a worker gets here.', type: 'final', entry: 'keepOutcome' },
  },
});
