// A model with a 2,000-token window reads a log that does not fit in it, page by page.
import { createAgent, textOf, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { z } from 'zod';

const log = Array.from({ length: 600 }, (_, job) => `job ${job}: ${job === 412 ? 'disk full' : 'ok'}`);

const readLog = tool({
  description: "Read last night's log",
  inputSchema: z.object({}),
  readOnly: true,
  execute: () => log.join('\n'),
});

// The script acts as a model would: it follows the note in the cut result, and pages on until it finds a fault.
let id: string | undefined;
const model = scriptedModel(
  ({ messages, tools }) => {
    const last = textOf(messages.at(-1)?.content ?? []);
    if (tools.length === 0) return 'Task: find the failed job. Discoveries: none yet.'; // A summary is wanted.
    if (messages.length === 1) return { calls: [{ name: 'readLog' }] };

    const fault = /job \d+: disk full/.exec(last);
    if (fault) return `Found it: ${fault[0]}.`;

    id ??= /read_result with id "(.+?)"/.exec(last)?.[1];
    const offset = Number(/to (\d+) of \d+]$/.exec(last)?.[1] ?? 0);
    return { calls: [{ name: 'read_result', input: { id, offset } }] };
  },
  { contextWindow: 2000 },
);

const agent = createAgent({ model, tools: { readLog } });
const session = agent.session();

for await (const event of session.send('Which job failed last night?')) {
  if (event.type === 'tool_result') console.log(event.tool, /\[.*]/.exec(event.content)?.[0]);
  if (event.type === 'compaction') console.log(`Compacted ${event.messagesCompacted} messages`);
  if (event.type === 'response') console.log(event.content);
}

console.log(`The last request had ${model.requests.at(-1)?.messages.length} messages.`);
console.log(`The journal keeps all ${(await session.messages()).length}.`);
await agent.close();
