import { requestTokens, visibleMessages } from '../../context/conversation.ts';
import { textTokens } from '../../context/tokens.ts';
import { newId } from '../../core/ids.ts';
import type { ModelRequest, ToolChoice } from '../../core/model.ts';
import { digest } from '../../core/text.ts';
import type { Limit } from '../../journal/state.ts';
import type { Catalog } from '../catalog.ts';
import { OUTPUT_TOOL } from '../output.ts';
import type { Profile } from '../profile.ts';
import type { ThreadRun } from '../thread-run.ts';

/** A request for the next response, with what is needed to record that response. */
export interface Step {
  request: ModelRequest;
  catalog: Catalog;
  /** The estimated size of the request. */
  tokens: number;
}

/** Instructions seldom change, so each profile's last ones are measured once. */
const measured = new WeakMap<Profile, { text: string; digest: string; tokens: number }>();

function addHint(run: ThreadRun, text: string): void {
  run.record({ type: 'hint_added', id: newId('msg'), text });
}

function howToAnswer({ output }: Profile): string {
  if (!output) return 'answer with what you have: what was done, what was found and what is left';
  return output.tool
    ? `call ${OUTPUT_TOOL} with your answer`
    : 'answer with JSON that meets the schema, and nothing else';
}

/** Tells the model that the next response must be its answer. */
export function beginWrapUp(run: ThreadRun, limit: Limit): void {
  const what = limit === 'budget' ? 'budget' : 'step limit';
  run.record({ type: 'wrap_up_started', limit });
  addHint(
    run,
    `You have reached the ${what} for this reply. Do no further work, and ${howToAnswer(run.profile)}.`,
  );
}

/** A response that neither ended the reply nor called a tool needs a word before the next. */
function nudge({ reply: { step, badOutputs }, profile }: ThreadRun): string | undefined {
  if (!step || step.made === 'calls' || step.finish === 'pause') return undefined;
  if (step.made === 'reasoning' || !profile.output) return 'Go on: answer, or call a tool.';
  return `That is not a valid answer (${badOutputs.at(-1)}). Now ${howToAnswer(profile)}.`;
}

function toolChoice({ reply, profile }: ThreadRun): ToolChoice {
  if (!reply.wrapUp) return 'auto';
  return profile.output?.tool ? { name: OUTPUT_TOOL } : 'none';
}

async function instructionsOf(run: ThreadRun, catalog: Catalog): Promise<string> {
  const { definition, middleware } = run.profile;
  const own =
    typeof definition.instructions === 'function'
      ? await definition.instructions(run.scope)
      : definition.instructions;

  let text =
    catalog.instructions.length > 0 ? [own ?? [], catalog.instructions].flat().join('\n\n') : (own ?? '');
  for (const { instructions } of middleware)
    if (instructions) text = await instructions(text, run.hookScope());
  return text;
}

async function hintsOf(run: ThreadRun): Promise<string[]> {
  const hints: string[] = [];
  for (const { hint } of run.profile.middleware) {
    if (!hint) continue;
    const contextUsed = requestTokens(run.thread) / run.limits.compaction.window;
    const text = await hint({ iteration: run.reply.iteration, contextUsed }, run.hookScope());
    if (text?.trim()) hints.push(text);
  }
  return hints;
}

/** Delivers steering messages and hints, and builds the request: instructions, summary, conversation, tools. */
export async function prepareStep(
  run: ThreadRun,
  { first }: { first: boolean },
  signal: AbortSignal,
): Promise<Step> {
  const { profile, thread } = run;
  const catalog = await run.catalog();
  const instructions = await instructionsOf(run, catalog);
  const hints = first ? await hintsOf(run) : [];
  signal.throwIfAborted();

  for (const { id, kind } of thread.queue)
    if (kind !== 'reply') run.record({ type: 'message_delivered', id });
  for (const text of [nudge(run), ...hints]) if (text) addHint(run, text);

  let system = measured.get(profile);
  if (system?.text !== instructions) {
    system = { text: instructions, digest: digest(instructions), tokens: textTokens(instructions) };
    measured.set(profile, system);
  }

  const { messages, generation } = visibleMessages(thread);
  const request: ModelRequest = {
    instructions,
    messages,
    tools: catalog.specs,
    toolChoice: toolChoice(run),
    output: profile.output?.tool ? undefined : profile.output?.jsonSchema,
    prefix: `${system.digest}.${catalog.digest}.${generation}`,
    cacheKey: run.cacheKey,
  };
  return { request, catalog, tokens: requestTokens(thread, system.tokens + catalog.tokens) };
}
