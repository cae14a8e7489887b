import { z } from 'zod';
import { tool, type Tool } from '../core/tool.ts';

const inputSchema = z.object({
  question: z.string().min(1),
  choices: z
    .array(z.string())
    .max(10)
    .optional()
    .describe('Likely answers. The user may also write their own.'),
});

/** A tool with which the model asks the person a question. The session parks until it is answered. */
export function askUser(): Tool<z.infer<typeof inputSchema>> {
  return tool({
    description:
      'Ask the user a question and wait for the answer. Use it only when you cannot find out or decide yourself.',
    inputSchema,
    readOnly: true,
    question: ({ question, choices }) => ({ content: question, choices }),
  });
}
