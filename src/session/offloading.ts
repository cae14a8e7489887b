import { z } from 'zod';
import { fitResult } from '../context/truncation.ts';
import { messageOf } from '../core/errors.ts';
import type { ContentBlock } from '../core/messages.ts';
import { tool, type ToolsetContents } from '../core/tool.ts';
import type { State } from '../journal/state.ts';
import type { Engine } from './engine.ts';

const READ_TOOL = 'read_result';
const MAX_RESULT_TOKENS = 50_000;

/** The most tokens that a result may have for a model with this window. */
export function resultLimit(engine: Engine, window: number): number {
  return engine.maxResultTokens ?? Math.min(MAX_RESULT_TOKENS, window / 4);
}

/** A result cut to size. `whole` is for the journal: the full text, or empty if the offloader has it. */
export function cutResult(
  callId: string,
  blocks: readonly ContentBlock[],
  limit: number,
): { content: ContentBlock[]; whole?: string } {
  return fitResult(blocks, limit, `Call ${READ_TOOL} with id "${callId}" to read them`);
}

/** Hands a long result to the user's offloader, if there is one. Returns what the journal must keep of it. */
export async function offload({ offloader, warn }: Engine, callId: string, whole: string): Promise<string> {
  try {
    await offloader?.save(callId, whole);
    return offloader ? '' : whole;
  } catch (error) {
    warn(`The offloader failed, so the journal keeps the result: ${messageOf(error)}`);
    return whole;
  }
}

const readers = new WeakMap<State, ToolsetContents>();

/** The tool that reads long results back. A session gets it with its first such result. */
export function offloadedResults(engine: Engine, state: State): ToolsetContents[] {
  const known = readers.get(state);
  if (known) return [known];
  if (Object.keys(state.offloaded).length === 0) return [];

  // No character is more than three bytes for each unit of its length, so a page is never cut itself.
  const page = Math.ceil(
    Math.min(...engine.profile.everyModel.map((model) => resultLimit(engine, model.contextWindow))),
  );
  const read = tool({
    description: `Read part of a tool result that was too long to show whole, up to ${page} characters at a time.`,
    inputSchema: z.object({ id: z.string(), offset: z.int().nonnegative().default(0) }),
    readOnly: true,
    async execute({ id, offset }) {
      if (!Object.hasOwn(state.offloaded, id)) throw new Error(`No long result has the id "${id}"`);
      const whole = state.offloaded[id] || (await engine.offloader?.load(id));
      if (!whole) throw new Error(`The result "${id}" is no longer kept`);

      const end = Math.min(whole.length, offset + page);
      return `${whole.slice(offset, end).toWellFormed()}\n[characters ${offset} to ${end} of ${whole.length}]`;
    },
  });

  const contents = { tools: { [READ_TOOL]: read } };
  readers.set(state, contents);
  return [contents];
}
