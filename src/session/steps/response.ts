import { messageTokens } from '../../context/tokens.ts';
import { messageOf } from '../../core/errors.ts';
import { newId } from '../../core/ids.ts';
import { isRecord, MAX_JSON_DEPTH, nestsTooDeeply, viaJson } from '../../core/json.ts';
import { type AssistantMessage, textOf, type ToolCallBlock } from '../../core/messages.ts';
import type { Model, ModelResponse } from '../../core/model.ts';
import { validate, type Validation } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import { NO_USAGE } from '../../core/usage.ts';
import { withoutNarration } from '../../journal/fold-calls.ts';
import type { PlannedCall } from '../../journal/records.ts';
import type { Draft } from '../draft.ts';
import { costOf } from '../engine.ts';
import { OUTPUT_TOOL } from '../output.ts';
import type { ThreadRun } from '../thread-run.ts';
import type { Step } from './request.ts';

const CUT_OFF =
  'The arguments were cut off or are not valid JSON, so the call did not run. Send less in one call.';

/** Arguments are parsed and never repaired. Blank ones are an empty object, unless the response was cut there. */
function parseArguments(
  text: string,
  cutHere: boolean,
): { input: Record<string, unknown>; problem?: string } {
  if (!text.trim()) return cutHere ? { input: {}, problem: CUT_OFF } : { input: {} };

  let input: unknown;
  try {
    input = JSON.parse(text);
  } catch {
    return { input: {}, problem: CUT_OFF };
  }
  if (!isRecord(input)) return { input: {}, problem: 'The arguments must be a JSON object.' };
  return nestsTooDeeply(input)
    ? { input: {}, problem: `The arguments nest more than ${MAX_JSON_DEPTH} deep.` }
    : { input };
}

/** Labels for people. Input that is invalid has none, and gets its error when the call is checked. */
async function workerSummaries(tool: Tool, input: Record<string, unknown>): Promise<string[]> {
  try {
    const validated = await validate(tool.inputSchema, tool.narrated ? withoutNarration(input) : input);
    if (validated.problem !== undefined) return [];
    return tool.delegate?.subtasks(validated.value).map(({ summary }) => summary) ?? [];
  } catch {
    return [];
  }
}

async function planCall(
  run: ThreadRun,
  step: Step,
  call: ToolCallBlock,
  problem?: string,
): Promise<PlannedCall> {
  const tool = step.catalog.tools.get(call.name);
  const switchedOff = run.reply.wrapUp && call.name !== OUTPUT_TOOL;
  const { summary } = call.input;

  return {
    // A tool that is unknown now may be in a toolset by the time that the call is checked.
    parallel: tool
      ? (tool.concurrencySafe ?? tool.readOnly ?? false)
      : !run.profile.definition.toolsets?.length,
    readOnly: tool?.readOnly || undefined,
    problem: switchedOff
      ? 'Tools are switched off for the rest of this reply, so the call did not run.'
      : problem,
    summary: tool?.narrated ? (typeof summary === 'string' ? summary : '') : undefined,
    workerSummaries: tool?.delegate && (await workerSummaries(tool, call.input)),
  };
}

/** Whether a response without calls is the structured output that the agent wants. */
async function judgeOutput(run: ThreadRun, text: string): Promise<Validation> {
  const { output } = run.profile;
  if (!output || output.tool) return { problem: `${OUTPUT_TOOL} was not called` };
  try {
    const data: unknown = JSON.parse(text);
    return nestsTooDeeply(data) ? { problem: 'it nests too deeply' } : await output.check(data);
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** Turns a whole response into the journal's next step. */
export async function recordResponse(
  run: ThreadRun,
  { step, model, draft, response }: { step: Step; model: Model; draft: Draft; response: ModelResponse },
  signal: AbortSignal,
): Promise<void> {
  const { finish, usage } = response;
  const content: AssistantMessage['content'] = [];
  const calls: PlannedCall[] = [];

  for (const block of response.content) {
    if (block.type !== 'tool_call') {
      if (block.type === 'reasoning' || block.text.trim()) content.push(block);
    } else if (finish !== 'refusal') {
      const { input, problem } = parseArguments(
        block.arguments,
        finish === 'length' && block === response.content.at(-1),
      );
      const { name, meta } = block;
      const providerId = run.claimProviderId(block.providerId);
      const call: ToolCallBlock = {
        type: 'tool_call',
        id: draft.callId(calls.length),
        providerId,
        name,
        input,
        meta,
      };
      content.push(call);
      calls.push(await planCall(run, step, call, problem));
    }
  }

  const text = textOf(content);
  const answers =
    run.profile.output && finish === 'stop' && calls.length === 0 && (text || content.length === 0);
  const output = answers ? await judgeOutput(run, text) : undefined;
  signal.throwIfAborted();

  const message: AssistantMessage = { id: newId('msg'), role: 'assistant', content, origin: draft.origin };
  // A budget must also hold on a server that reports no usage.
  const inputTokens = usage.inputTokens || step.tokens;
  const outputTokens = usage.outputTokens ?? messageTokens(message);
  run.draft = undefined;
  run.record({
    type: 'model_responded',
    message,
    calls,
    finish,
    usage,
    cost: costOf(run.runtime.engine, model, { ...usage, inputTokens, outputTokens }),
    durationMs: Date.now() - draft.startedAt,
    tokens: inputTokens + outputTokens,
  });

  if (output?.problem !== undefined) run.record({ type: 'output_rejected', problem: output.problem });
  else if (output) run.record({ type: 'output_accepted', value: viaJson(output.value) });
}

/** Keeps what had streamed of a response that was interrupted. */
export function recordPartialResponse(run: ThreadRun): void {
  const { draft } = run;
  if (!draft) return;

  const content = draft.partial();
  run.draft = undefined;
  run.record({
    type: 'model_responded',
    message: { id: newId('msg'), role: 'assistant', content, origin: draft.origin },
    calls: content.filter((block) => block.type === 'tool_call').map(() => ({ parallel: true })),
    finish: 'interrupted',
    usage: NO_USAGE,
    durationMs: Date.now() - draft.startedAt,
    tokens: 0,
  });
}
