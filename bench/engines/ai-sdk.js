import { isStepCount, tool, ToolLoopAgent } from 'ai';
import { z } from 'zod';
import { API_KEY, INSTRUCTIONS, MODELS, PROMPT, TOOL } from '../workloads.js';

async function modelOf(wire, address) {
  const settings = { baseURL: `${address}/v1`, apiKey: API_KEY };
  if (wire === 'anthropic')
    return (await import('@ai-sdk/anthropic')).createAnthropic(settings)(MODELS[wire]);
  return (await import('@ai-sdk/openai')).createOpenAI(settings)[wire](MODELS[wire]);
}

/** @type {import('../measure.js').Engine} */
export default async function aiSdk({ wire, address, steps, execute }) {
  const inputSchema = z.object({ step: z.number() });
  const agent = new ToolLoopAgent({
    model: await modelOf(wire, address),
    instructions: INSTRUCTIONS,
    tools: { [TOOL.name]: tool({ description: TOOL.description, inputSchema, execute }) },
    stopWhen: isStepCount(steps + 1),
  });

  return async (onText) => {
    const result = await agent.stream({ prompt: PROMPT });
    for await (const part of result.stream) {
      if (part.type === 'text-delta') onText(part.text);
      else if (part.type === 'error') throw part.error;
    }
  };
}
