import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { createAgent, ModelError, tool } from 'agentchart';
import { telemetry } from 'agentchart/otel';
import { scriptedModel } from 'agentchart/testing';
import { spawnWorkers } from 'agentchart/tools';
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
const tracer = trace.getTracer('test');
beforeEach(() => exporter.reset());

const spans = (prefix = '') => exporter.getFinishedSpans().filter(({ name }) => name.startsWith(prefix));
const idOf = (span) => span.spanContext().spanId;
const parentOf = (span) => spans().find((other) => idOf(other) === span.parentSpanContext?.spanId);
const lineOf = (span) => (parentOf(span) ? `${lineOf(parentOf(span))} > ${span.name}` : span.name);

const inputSchema = z.object({ order: z.string().optional() });
const calling = (name, input, usage) => ({ calls: [{ name, input }], usage });
const tools = {
  lookup: tool({
    description: 'Finds an order',
    inputSchema,
    readOnly: true,
    async execute(_input, { progress }) {
      await new Promise(setImmediate);
      progress('Looking');
      tracer.startSpan('SELECT').end();
      return 'private result';
    },
  }),
  refund: tool({ description: 'Refunds', inputSchema, execute: () => 'refunded' }),
  crash: tool({
    description: 'Fails',
    inputSchema,
    readOnly: true,
    execute: () => Promise.reject(new Error('private')),
  }),
  wait: tool({
    description: 'Waits',
    inputSchema,
    readOnly: true,
    execute: (_input, { progress }) => new Promise(() => progress('Waiting')),
  }),
  ship: tool({ description: 'Runs elsewhere', inputSchema, approval: 'never' }),
};

function traced(script, options, agentOptions) {
  const model = scriptedModel(script);
  const agent = createAgent({
    name: 'desk',
    model,
    tools,
    middleware: [telemetry(options)],
    ...agentOptions,
  });
  onTestFinished(() => agent.close());
  return agent;
}

const LOOKUP = [
  calling('lookup', { order: 'private order' }, { inputTokens: 100, outputTokens: 10, cacheReadTokens: 60 }),
  { text: 'private answer', usage: { inputTokens: 130, outputTokens: 5 } },
];

describe('spans', () => {
  it('nest under the caller’s, and a tool’s own spans under the tool’s', async () => {
    await tracer.startActiveSpan('request', async (span) => {
      await traced(LOOKUP).session().send('Hi').result;
      span.end();
    });

    expect(spans().map(lineOf)).toEqual([
      'request > invoke_agent desk > chat scripted',
      'request > invoke_agent desk > execute_tool lookup > SELECT',
      'request > invoke_agent desk > execute_tool lookup',
      'request > invoke_agent desk > chat scripted',
      'request > invoke_agent desk',
      'request',
    ]);
  });

  it('follow the GenAI conventions', async () => {
    await traced(LOOKUP).session('ticket').send('Hi').result;
    const [chat] = spans('chat');

    expect(chat.kind).toBe(SpanKind.CLIENT);
    expect(chat.attributes).toMatchObject({
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'scripted',
      'gen_ai.request.model': 'scripted',
      'gen_ai.conversation.id': 'ticket',
      'gen_ai.response.finish_reasons': ['tool_call'],
      'gen_ai.usage.input_tokens': 100,
      'gen_ai.usage.cache_read.input_tokens': 60,
    });
    expect(chat.attributes['gen_ai.usage.cache_creation.input_tokens']).toBeUndefined();
    expect(spans('execute_tool')[0].attributes).toMatchObject({
      'gen_ai.tool.name': 'lookup',
      'gen_ai.tool.call.id': expect.any(String),
    });
    expect(spans('invoke_agent')[0].attributes).toMatchObject({
      'gen_ai.agent.name': 'desk',
      'gen_ai.usage.input_tokens': 230,
      'agentchart.reply.reason': 'completed',
    });
  });

  it('of sessions that run together, and of replies that follow each other, keep their own callers', async () => {
    const agent = traced(({ messages }) => (messages.at(-1).role === 'user' ? LOOKUP[0] : 'Done'));
    const request = (name, id) =>
      tracer.startActiveSpan(name, (span) =>
        agent
          .session(id)
          .send('Hi')
          .result.finally(() => span.end()),
      );

    await Promise.all([request('first', 'a'), request('second', 'b')]);
    await request('third', 'a');
    expect(
      spans('SELECT')
        .map(lineOf)
        .sort((a, b) => a.localeCompare(b)),
    ).toEqual(
      ['first', 'second', 'third'].map(
        (name) => `${name} > invoke_agent desk > execute_tool lookup > SELECT`,
      ),
    );
  });

  it('of a queued reply do not end up under the reply before it', async () => {
    const session = traced([...LOOKUP, 'Again']).session();
    await Promise.all([session.send('One').result, session.send('Two').result]);
    expect(spans('invoke_agent').map(lineOf)).toEqual(['invoke_agent desk', 'invoke_agent desk']);
  });

  it('are not active for whoever reads the events', async () => {
    const active = new Set();
    for await (const _event of traced(LOOKUP).session().send('Hi')) active.add(trace.getActiveSpan());
    expect([...active]).toEqual([undefined]);
  });

  it('of workers nest under the reply that delegated', async () => {
    const subtasks = ['one', 'two'].map((name) => ({ subtask: name, summary: name }));
    const script = ({ messages }) => {
      if (messages.length > 1) return 'Done';
      return messages[0].content[0].text === 'Lead' ? calling('spawn', { subtasks }) : LOOKUP[0];
    };
    const spawn = spawnWorkers({ tools: { lookup: tools.lookup } });
    await traced(script, {}, { tools: { spawn } }).session().send('Lead').result;

    const workers = spans('SELECT').map((span) => parentOf(parentOf(span)));
    expect(workers.map((span) => span.attributes['agentchart.worker.index']).sort((a, b) => a - b)).toEqual([
      0, 1,
    ]);
    expect(workers.map((span) => lineOf(parentOf(span)))).toEqual(['invoke_agent desk', 'invoke_agent desk']);
  });
});

describe('a pause', () => {
  it('ends the span, and the next is linked to it, also after a restore elsewhere', async () => {
    const session = traced([calling('refund', {}, { inputTokens: 100 })]).session();
    const { pending } = await session.send('Hi').result;
    const snapshot = JSON.parse(JSON.stringify(await session.snapshot()));

    const restored = await traced([{ text: 'Done', usage: { inputTokens: 7 } }, 'New']).restore(snapshot);
    await restored.resume({ [pending[0].id]: { type: 'approve' } }).result;
    await restored.send('Something else').result;

    const [before, after, later] = spans('invoke_agent');
    expect(before.attributes).toMatchObject({
      'agentchart.reply.status': 'asking',
      'agentchart.pending.tools': ['refund'],
    });
    expect(after.attributes).toMatchObject({
      'agentchart.reply.id': before.attributes['agentchart.reply.id'],
      'agentchart.reply.resumed': true,
      'gen_ai.usage.input_tokens': 7,
    });
    expect(after.links.map(({ context }) => context.spanId)).toEqual([idOf(before)]);
    expect(parentOf(spans('execute_tool')[0])).toBe(after);
    expect(later.links).toEqual([]);
  });

  it('for an external tool gives that tool a span once its result is in', async () => {
    const session = traced([calling('ship'), calling('lookup'), 'Done']).session();
    const { pending } = await session.send('Hi').result;
    await session.resume({ [pending[0].id]: { type: 'result', output: 'Lost', isError: true } }).result;

    expect(spans('execute_tool ship')).toMatchObject([
      { status: { code: SpanStatusCode.ERROR }, attributes: { 'agentchart.tool.external': true } },
    ]);
    expect(parentOf(spans('execute_tool ship')[0])).toBe(spans('invoke_agent')[1]);
  });
});

describe('errors', () => {
  const statuses = (prefix) => spans(prefix).map((span) => [span.status.code, span.attributes['error.type']]);
  const FINE = [SpanStatusCode.UNSET, undefined];

  it('mark the attempt or the tool that failed, and not a reply that recovered', async () => {
    const script = [{ error: new ModelError('rate_limit', 'Slow down') }, calling('crash'), 'Done'];
    await traced(script, {}, { retry: { baseDelayMs: 0 } })
      .session()
      .send('Hi').result;

    expect(statuses('chat')).toEqual([[SpanStatusCode.ERROR, 'rate_limit'], FINE, FINE]);
    expect(statuses('execute_tool')).toEqual([[SpanStatusCode.ERROR, expect.any(String)]]);
    expect(statuses('invoke_agent')).toEqual([FINE]);
  });

  it('mark a tool that timed out', async () => {
    const options = { tools: { wait: { ...tools.wait, timeoutMs: 1 } }, graceMs: 0 };
    await traced([calling('wait'), 'Done'], {}, options)
      .session()
      .send('Hi').result;
    expect(statuses('execute_tool')).toEqual([[SpanStatusCode.ERROR, 'timeout']]);
  });

  it('mark a reply that failed', async () => {
    await traced([{ error: new ModelError('authentication', 'Bad key') }])
      .session()
      .send('Hi').result;
    expect(statuses('invoke_agent')).toEqual([[SpanStatusCode.ERROR, 'authentication']]);
  });

  it.each([
    ['a model call', { text: 'So', hang: true }, 'token', 'chat'],
    ['a tool that ignores its signal', calling('wait'), 'tool_communication', 'execute_tool'],
  ])('do not include the interrupt of %s, whose span ends', async (_title, turn, type, prefix) => {
    const session = traced([turn], {}, { graceMs: 0 }).session();
    for await (const event of session.send('Hi')) if (event.type === type) await session.interrupt();

    await vi.waitUntil(() => spans(prefix).length > 0, { timeout: 30_000 });
    expect(statuses(prefix)).toEqual([FINE]);
    expect(spans(prefix)[0].attributes['agentchart.interrupted']).toBe(true);
    expect(spans('invoke_agent')[0].attributes['agentchart.reply.status']).toBe('interrupted');
  });
});

describe('content', () => {
  const run = (options) =>
    traced([calling('crash'), ...LOOKUP], options, { instructions: 'private rules' })
      .session()
      .send('private ask').result;

  it('is nowhere by default, error messages included', async () => {
    await run();
    const recorded = spans().map(({ attributes, status, events }) => ({ attributes, status, events }));
    expect(recorded).toHaveLength(7);
    expect(JSON.stringify(recorded)).not.toContain('private');
  });

  it('is recorded in the conventions’ shapes when asked for', async () => {
    await run({ captureContent: true });
    const json = (span, key) => JSON.parse(span.attributes[`gen_ai.${key}`]);
    const chat = spans('chat').at(-1);
    const lookup = spans('execute_tool lookup')[0];
    const id = lookup.attributes['gen_ai.tool.call.id'];

    expect(json(chat, 'system_instructions')).toEqual([{ type: 'text', content: 'private rules' }]);
    expect(json(chat, 'input.messages').slice(-2)).toEqual([
      {
        role: 'assistant',
        parts: [{ type: 'tool_call', id, name: 'lookup', arguments: { order: 'private order' } }],
      },
      { role: 'tool', parts: [{ type: 'tool_call_response', id, response: 'private result' }] },
    ]);
    expect(json(chat, 'output.messages')).toEqual([
      { role: 'assistant', parts: [{ type: 'text', content: 'private answer' }], finish_reason: 'stop' },
    ]);
    expect(json(lookup, 'tool.call.arguments')).toEqual({ order: 'private order' });
    expect(json(spans('invoke_agent')[0], 'input.messages')[0].parts[0].content).toBe('private ask');
    expect(spans('execute_tool crash')[0].status.message).toContain('private');
  });

  it('is cut to its limit, and has no image data', async () => {
    const message = [
      { type: 'text', text: 'x'.repeat(5000) },
      { type: 'image', mediaType: 'image/png', data: 'QUJD' },
    ];
    await traced(['Done'], { captureContent: true, maxContentLength: 100 }).session().send(message).result;

    const recorded = spans('chat')[0].attributes['gen_ai.input.messages'];
    expect(recorded).toContain('4900 characters omitted');
    expect(recorded).not.toContain('QUJD');
  });
});

it('measures tokens and durations, without ids among the dimensions', async () => {
  const reader = new (class extends MetricReader {
    async onShutdown() {}
    async onForceFlush() {}
  })();
  await traced(LOOKUP, { meterProvider: new MeterProvider({ readers: [reader] }) })
    .session()
    .send('Hi').result;

  const { metrics } = (await reader.collect()).resourceMetrics.scopeMetrics[0];
  const points = (name) => metrics.find(({ descriptor }) => descriptor.name === name).dataPoints;
  const chat = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'scripted',
    'gen_ai.request.model': 'scripted',
  };

  expect(points('gen_ai.client.token.usage').map(({ attributes, value }) => [attributes, value.sum])).toEqual(
    [
      [{ ...chat, 'gen_ai.token.type': 'input' }, 230],
      [{ ...chat, 'gen_ai.token.type': 'output' }, 15],
    ],
  );
  expect(
    points('gen_ai.client.operation.duration').map(({ attributes, value }) => [attributes, value.count]),
  ).toEqual([
    [chat, 2],
    [{ 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'lookup' }, 1],
    [{ 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': 'desk' }, 1],
  ]);
});

it('says how to install the API when it is missing', async () => {
  vi.doMock('@opentelemetry/api', () => Promise.reject(new Error('Cannot find package')));
  onTestFinished(() => vi.doUnmock('@opentelemetry/api'));

  const { error } = await traced(['Done']).session().send('Hi').result;
  expect(error.message).toContain('npm install @opentelemetry/api');
});

it('refuses a misspelt option', () => {
  expect(() => telemetry({ captureContents: true })).toThrow('"captureContents"');
});
