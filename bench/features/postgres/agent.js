import { load, z } from '../../product.js';

const [{ createAgent }, { postgresStore }, { scriptedModel }] = await Promise.all(
  ['agentchart', 'agentchart/postgres', 'agentchart/testing'].map(load),
);

/** How many model calls a session makes. Each but the last calls a tool with a 1 KB result. */
export const STEPS = 10;

/** A clock that the processes of one machine share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

/** The agent of the server and of the workers. A session that is told "refund" asks for an approval. */
export function agentOn(url, onRefund) {
  const model = scriptedModel(({ messages }) => {
    model.requests.length = 0;
    if (messages[0].content[0].text === 'refund')
      return messages.length > 1 ? 'Done.' : { calls: [{ name: 'refund' }] };
    return messages.length < 2 * STEPS - 1
      ? { text: 'word '.repeat(20), calls: [{ name: 'work' }] }
      : 'Done.';
  });
  const inputSchema = z.object({});

  return createAgent({
    model,
    tools: {
      work: { description: 'Works', inputSchema, approval: 'never', execute: () => 'x'.repeat(1024) },
      refund: { description: 'Refunds', inputSchema, execute: onRefund },
    },
    store: postgresStore(url),
    execution: 'workers',
  });
}
