// An analyst splits a CSV file among workers, and a console handles each of OpenDataSci's twelve event types.
// The data is Iowa's yearly electricity generation: see README.md in this folder for its source.
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type AgentEvent, createAgent, ModelError, textOf, tool } from 'agentchart';
import { scriptedModel, type ScriptedTurn } from 'agentchart/testing';
import { askUser, spawnWorkers } from 'agentchart/tools';
import { z } from 'zod';

const folder = await mkdtemp(join(tmpdir(), 'analysis-'));
const csv = await readFile(new URL('data/iowa-electricity.csv', import.meta.url), 'utf8');
const rows = Array.from(csv.matchAll(/^(\d{4})-01-01,(.+),(\d+)/gm), ([, year, source, amount]) => ({
  year: Number(year),
  source,
  gwh: Number(amount),
}));

const trend = tool({
  description: 'The mean generation of one source since a year, and its change',
  inputSchema: z.object({ source: z.string(), since: z.int() }),
  readOnly: true,
  execute({ source, since }) {
    const series = rows.filter((row) => row.source === source && row.year >= since).map(({ gwh }) => gwh);
    const [start, end] = [series.at(0), series.at(-1)];
    if (!start || !end) throw new Error(`There are no rows for ${source} since ${since}`);

    const mean = series.reduce((sum, gwh) => sum + gwh) / series.length;
    return `${source}: mean ${Math.round(mean)} GWh, change ${Math.round((end / start - 1) * 100)}%`;
  },
});

const saveReport = tool({
  description: 'Save the report',
  inputSchema: z.object({ text: z.string() }),
  preview: ({ text }) => ({ command: `write report.md (${text.length} characters)` }),
  execute: ({ text }) => writeFile(join(folder, 'report.md'), text).then(() => 'Saved'),
});

const workerModel = scriptedModel(({ messages }) => {
  const last = textOf(messages.at(-1)?.content ?? []);
  const [source, since] = last.split(' since ');
  return messages.length > 1 ? last : { calls: [{ name: 'trend', input: { source, since: Number(since) } }] };
});

// The analyst's turns, each made from the message before it.
const turns: ((last: string) => ScriptedTurn)[] = [
  () => ({
    reasoning: 'The period is not given.',
    calls: [{ name: 'askUser', input: { question: 'Since which year?', choices: ['2001', '2010'] } }],
  }),
  (year) => {
    const sources = [...new Set(rows.map(({ source }) => source))];
    const subtasks = sources.map((source) => ({ subtask: `${source} since ${year}`, summary: source }));
    return { calls: [{ name: 'spawnWorkers', input: { communication: 'Splitting…', subtasks } }] };
  },
  (findings) => ({ calls: [{ name: 'saveReport', input: { text: findings } }] }),
  () => ({ text: 'The report is saved.', usage: { inputTokens: 420, outputTokens: 6 } }),
  () => ({ error: new ModelError('quota', 'The account is out of credit') }),
];

const agent = createAgent({
  model: scriptedModel(({ messages }) => turns.shift()?.(textOf(messages.at(-1)?.content ?? [])) ?? ''),
  instructions: 'You analyse data. Give each source of electricity to a worker.',
  tools: {
    askUser: askUser(),
    spawnWorkers: spawnWorkers({ model: workerModel, tools: { trend } }),
    saveReport,
  },
});

function describe(event: AgentEvent): string | undefined {
  switch (event.type) {
    case 'reasoning':
    case 'token':
    case 'tool_communication':
    case 'response':
      return event.content;
    case 'tool_call':
      return [event.tool, ...event.workerSummaries].join(' | ');
    case 'tool_result':
      return `${event.tool}: ${event.status}`;
    case 'subagent_event':
      return `worker ${event.workerIdx}: ${event.eventType} ${event.content}`;
    case 'worker_done':
      return `worker ${event.workerIdx} ${event.success ? 'succeeded' : 'failed'}`;
    case 'input_required':
      return `${event.content} (${event.choices.join(' or ')})`;
    case 'approval_required':
      return `${event.description}: ${event.command}`;
    case 'usage':
      return event.inputTokens === null ? undefined : `${event.inputTokens} in, ${event.outputTokens} out`;
    case 'error':
      return `${event.code}: ${event.content}`;
    default:
      return undefined;
  }
}

async function show(events: AsyncIterable<AgentEvent>): Promise<void> {
  for await (const event of events) {
    const line = describe(event);
    if (line) console.log(event.type.padEnd(20), line);
  }
}

const session = agent.session();
await show(session.send("How has Iowa's electricity changed?"));
await show(session.answer('2001'));
await show(session.answer('yes'));
await show(session.send('Now do Ohio'));
console.log(`\n${await readFile(join(folder, 'report.md'), 'utf8')}`);

await agent.close();
await rm(folder, { recursive: true });
