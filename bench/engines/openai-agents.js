import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from '@openai/agents';
import { z } from 'zod';
import { API_KEY, INSTRUCTIONS, MODELS, PROMPT, TOOL } from '../workloads.js';

setTracingDisabled(true);

/** @type {import('../measure.js').Engine} */
export default function openaiAgents({ wire, address, steps, execute }) {
  const modelProvider = new OpenAIProvider({
    baseURL: `${address}/v1`,
    apiKey: API_KEY,
    useResponses: wire === 'responses',
  });
  const runner = new Runner({ modelProvider, tracingDisabled: true });
  const agent = new Agent({
    name: 'bench',
    model: MODELS[wire],
    instructions: INSTRUCTIONS,
    tools: [tool({ ...TOOL, parameters: z.object({ step: z.number() }), execute })],
  });

  return async (onText) => {
    const run = await runner.run(agent, PROMPT, { stream: true, maxTurns: steps + 1 });
    for await (const { type, data } of run) {
      if (type === 'raw_model_stream_event' && data.type === 'output_text_delta') onText(data.delta);
    }
    await run.completed;
  };
}
