import { z } from 'zod';
import { createAgent, ModelError, textOf, tool } from 'agentchart';
import { scriptedModel } from 'agentchart/testing';
import { spawnWorkers } from 'agentchart/tools';

export const SECRET = 'hunter2';

function script({ messages }) {
  const last = messages.findLast(({ hint }) => !hint);
  const text = textOf(last.content);
  if (last.role === 'tool') return { reasoning: SECRET, text: `All done, ${SECRET}` };
  if (text.startsWith('fail')) return { error: new ModelError('stream_failed', `Bad key ${SECRET}`) };
  if (text.startsWith('delegate')) {
    return {
      calls: [{ name: 'workers', input: { subtasks: [{ subtask: `look ${SECRET}`, summary: SECRET }] } }],
    };
  }
  return { calls: [{ name: text.startsWith('pay') ? 'pay' : 'look', input: { note: SECRET } }] };
}

/** An agent whose every message, input, result and error holds the secret. */
export function secretive(options = {}) {
  const inputSchema = z.object({ note: z.string() });
  const look = tool({ description: SECRET, inputSchema, readOnly: true, execute: () => SECRET });
  const pay = tool({ description: SECRET, inputSchema, execute: () => Promise.reject(new Error(SECRET)) });

  return createAgent({
    model: Object.assign(scriptedModel(script), { apiKey: SECRET }),
    instructions: SECRET,
    tools: { look, pay, workers: spawnWorkers({ tools: { look } }) },
    retry: { attempts: 2, baseDelayMs: 1 },
    ...options,
  });
}
