import { z } from 'zod';
import { contentBlockSchema } from './messages.ts';
import { permissionModeSchema } from './permission.ts';
import { answerSchema } from './requests.ts';

const textSchema = z.string().regex(/\S/, 'must not be blank');

/** Text, or text and image blocks. */
export const messageInputSchema = z.union(
  [
    textSchema,
    z
      .array(contentBlockSchema)
      .refine(
        (blocks) => blocks.some((block) => block.type !== 'text' || block.text.trim()),
        'must not be blank',
      ),
  ],
  'expected text, or a list of text and image blocks',
);
export type MessageInput = z.infer<typeof messageInputSchema>;

/** Everything that can be asked of a session. These are also the events of `agent.machine`. */
export const commandSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('send'), message: messageInputSchema }),
  z.object({ type: z.literal('resume'), answers: z.record(z.string(), answerSchema).optional() }),
  z.object({ type: z.literal('steer'), text: textSchema }),
  z.object({ type: z.literal('interrupt') }),
  z.object({ type: z.literal('observe'), message: messageInputSchema }),
  z.object({ type: z.literal('compact') }),
  z.object({ type: z.literal('setMode'), mode: permissionModeSchema }),
]);
export type Command = z.infer<typeof commandSchema>;

/** Whether a command only asks a session to go on, and brings nothing that could be lost. */
export function isBareResume(command: Command): boolean {
  return command.type === 'resume' && !command.answers;
}
