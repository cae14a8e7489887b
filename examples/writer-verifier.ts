// Two agents in a machine of your own. The writer pauses to ask, and XState's persistence carries the whole
// machine into a second process. Such a snapshot holds within one release of agentchart, and without a shared
// durable store each restored copy is independent.
import { readFile, writeFile } from 'node:fs/promises';
import { createAgent, type Outcome, textOf } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { askUser } from 'agentchart/tools';
import { assign, createActor, log, sendTo, setup, toPromise, waitFor } from 'xstate';
import { z } from 'zod';
import { inTwoProcesses } from './support/two-processes.ts';

const { first, folder } = inTwoProcesses();
const file = `${folder}/machine.json`;

const writer = createAgent({
  model: scriptedModel(
    first
      ? [{ calls: [{ name: 'askUser', input: { question: 'Which product?' } }] }]
      : ['Our teapot is a very good teapot that pours tea well.', 'Pour better.'],
  ),
  instructions: 'Write slogans.',
  tools: { askUser: askUser() },
});

const verdict = z.object({ pass: z.boolean(), advice: z.string() });
const verifier = createAgent({
  model: scriptedModel(
    ({ messages }) => {
      const words = textOf(messages[0]?.content ?? []).split(' ').length;
      return JSON.stringify({ pass: words <= 5, advice: `Cut those ${words} words to five.` });
    },
    { nativeOutput: true },
  ),
  instructions: 'Pass a slogan of five words or fewer.',
  output: verdict,
});

const machine = setup({
  types: {
    context: {} as { request: string; draft: string; rounds: number },
    events: {} as { type: 'answer'; text: string },
  },
  actors: { writer: writer.task, verifier: verifier.task },
}).createMachine({
  context: { request: 'Write a slogan.', draft: '', rounds: 0 },
  initial: 'writing',
  states: {
    writing: {
      invoke: {
        id: 'writer',
        src: 'writer',
        // With one session for every round, the writer remembers its drafts.
        input: ({ context }) => ({ sessionId: 'slogan', message: context.request }),
        onSnapshot: { guard: ({ event }) => event.snapshot.matches('asking'), target: '.waiting' },
        onDone: {
          target: 'verifying',
          actions: assign(({ context, event: { output } }) => ({
            draft: output.status === 'done' ? output.text : '',
            rounds: context.rounds + 1,
          })),
        },
      },
      initial: 'working',
      states: {
        working: {},
        waiting: {
          on: {
            answer: {
              target: 'working',
              actions: sendTo('writer', ({ event }) => ({ type: 'send', message: event.text })),
            },
          },
        },
      },
    },
    verifying: {
      entry: log(({ context }) => `Draft ${context.rounds}: ${context.draft}`),
      always: { guard: ({ context }) => !context.draft, target: 'abandoned' },
      invoke: {
        src: 'verifier',
        input: ({ context }) => ({ message: context.draft }),
        onDone: [
          { guard: ({ event }) => verdictOf(event.output).pass, target: 'passed' },
          { guard: ({ context }) => context.rounds === 5, target: 'abandoned' },
          { target: 'writing', actions: assign({ request: ({ event }) => verdictOf(event.output).advice }) },
        ],
      },
    },
    passed: { type: 'final' },
    abandoned: { type: 'final' },
  },
});

function verdictOf(outcome: Outcome): z.infer<typeof verdict> {
  return outcome.status === 'done' ? verdict.parse(outcome.output) : { pass: false, advice: 'Try again.' };
}

if (first) {
  const actor = createActor(machine).start();
  await waitFor(actor, (snapshot) => snapshot.matches({ writing: 'waiting' }));
  await writeFile(file, JSON.stringify(actor.getPersistedSnapshot()));
  console.log('The writer waits for an answer');
} else {
  const actor = createActor(machine, { snapshot: JSON.parse(await readFile(file, 'utf8')) }).start();
  actor.send({ type: 'answer', text: 'The teapot' });
  await toPromise(actor);
  console.log(actor.getSnapshot().matches('passed') ? 'The verifier passed it' : 'No draft passed');
}
