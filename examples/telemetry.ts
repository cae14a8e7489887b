// Traces a reply that pauses for approval, and prints its spans as trees.
import { trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { createAgent, tool } from 'agentchart';
import { telemetry } from 'agentchart/otel';
import { scriptedModel } from 'agentchart/testing';
import { z } from 'zod';

// In production this would be an OTLP exporter.
const exporter = new InMemorySpanExporter();
const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
provider.register();

const refund = tool({
  description: 'Return the money for an order',
  inputSchema: z.object({ order: z.string() }),
  execute() {
    trace.getTracer('shop').startSpan('UPDATE payments').end();
    return 'refunded';
  },
});

const agent = createAgent({
  name: 'billing',
  model: scriptedModel([
    { calls: [{ name: 'refund', input: { order: '81' } }], usage: { inputTokens: 120, outputTokens: 18 } },
    { text: 'Order 81 is refunded.', usage: { inputTokens: 150, outputTokens: 7 } },
  ]),
  tools: { refund },
  middleware: [telemetry()],
});

const session = agent.session();
await session.send('Order 81 arrived broken').result;
await session.answer('yes').result;
await agent.close();
await provider.forceFlush();

function printChildren(parentId: string | undefined, indent: string): void {
  for (const span of exporter.getFinishedSpans()) {
    if (span.parentSpanContext?.spanId !== parentId) continue;

    const { spanId } = span.spanContext();
    const tokens = span.attributes['gen_ai.usage.input_tokens'];
    const notes = [
      spanId,
      span.attributes['agentchart.reply.status'],
      tokens && `${String(tokens)} tokens in`,
      ...span.links.map((link) => `continues ${link.context.spanId}`),
    ];
    console.log(`${indent}${span.name} (${notes.filter(Boolean).join(', ')})`);
    printChildren(spanId, `${indent}  `);
  }
}

printChildren(undefined, '');
await provider.shutdown();
