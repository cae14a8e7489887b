import { canonicalJson } from '../../core/json.ts';
import type { CallInput } from '../../core/middleware.ts';
import type { Decision, PermissionMode } from '../../core/permission.ts';
import type { Request } from '../../core/requests.ts';
import { validate } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import type { Call } from '../../journal/state.ts';
import { lineOf } from '../../journal/views.ts';
import type { JudgedCall } from '../../permissions/policy.ts';
import type { Catalog } from '../catalog.ts';
import { throughHooks } from '../hooks.ts';
import { workerProfile } from '../profile.ts';
import type { ThreadRun } from '../thread-run.ts';
import type { PreparedCall } from './prepared.ts';
import { newRequest, personRequest } from './requests.ts';
import { answeredResult, cutShort, type Finish, finishWith } from './results.ts';

/** Starts of a call that is safe to repeat, after which it is taken to be what kills the process. */
const MAX_STARTS = 3;

/** How deeply workers may start workers. */
const MAX_DEPTH = 5;

/** In these modes nobody is asked about an unknown outcome: the model is told instead. */
const UNATTENDED: readonly PermissionMode[] = ['dont_ask', 'bypass', 'explore'];

const MAY_BE_RUNNING =
  'This call was started and no result was saved. It may have taken effect, and it may still be running.';
const REPEATS_UNKNOWN = 'The same call was made before and its outcome is unknown, so this may do it twice.';

/** What is to become of a call: a result, a wait for an answer, or a start. */
export type Ruling = { finish: Finish } | { request: Request } | { start: PreparedCall };

/** A validated call with all that permission rules look at. */
export async function judge(run: ThreadRun, name: string, tool: Tool, input: unknown): Promise<JudgedCall> {
  const { approval } = tool;
  const subjects = (await tool.subjects?.(input)) ?? [];
  const needsApproval =
    typeof approval === 'function'
      ? ((await approval(input, run.scope)) as unknown) !== false // One that forgets to return asks.
      : approval && approval === 'always';
  return { name, tool, subjects, needsApproval, mode: run.mode, grants: run.state.grants };
}

/** Ends a call that cannot go on. If it was started or handed out before, its outcome is unknown. */
export function refuse(call: Call, status: 'error' | 'denied', why: string): { finish: Finish } {
  const begun = call.starts > 0 || call.request?.kind === 'external';
  return {
    finish: begun ? cutShort(call, status, `${why} It had been started before.`) : finishWith(status, why),
  };
}

function missingTool({ tool }: Call, { unavailable, tools }: Catalog): string {
  const names = [...tools.keys()].slice(0, 50).join(', ');
  return unavailable.get(tool) ?? `There is no tool named "${tool}". The tools are: ${names || 'none'}.`;
}

/** Inputs are compared as validated, so that a default or a stray key does not hide a repeat. */
async function repeatsUnknown(run: ThreadRun, call: Call, { tool, input }: PreparedCall): Promise<boolean> {
  if (tool.readOnly) return false;
  for (const earlier of run.state.unknown.filter((entry) => entry.tool === call.tool)) {
    const validated = await validate(tool.inputSchema, earlier.input);
    if (validated.problem === undefined && canonicalJson(validated.value) === canonicalJson(input))
      return true;
  }
  return false;
}

function decide(run: ThreadRun, call: Call, { tool, input, judged }: PreparedCall): Promise<Decision> {
  const { layers, policy } = run.profile;
  const subject: CallInput = { name: call.tool, toolCallId: call.id, input, tool };
  return throughHooks(layers.permission, run.hookScope, subject, async () => policy.decide(judged));
}

async function ask(...args: Parameters<typeof personRequest>): Promise<Ruling> {
  const [, { request }, , { kind }] = args;
  return { request: request?.kind === kind ? request : await personRequest(...args) };
}

/** A call that was started and has no result runs again only if that is safe, or if a person says so. */
async function afterCrash(
  run: ThreadRun,
  call: Call,
  prepared: PreparedCall,
  signal: AbortSignal,
): Promise<Ruling> {
  if (prepared.tool.readOnly || prepared.tool.idempotent) {
    if (call.starts < MAX_STARTS) return { start: prepared };
    return {
      finish: cutShort(
        call,
        'error',
        `The process died each of the ${call.starts} times that this call ran.`,
      ),
    };
  }
  if (UNATTENDED.includes(run.mode))
    return { finish: cutShort(call, 'error', 'The process died while this call ran.') };
  return ask(run, call, prepared, { kind: 'uncertain', headsUp: MAY_BE_RUNNING }, signal);
}

/** A call that is permitted goes to whoever carries out its kind. */
function handOut(run: ThreadRun, call: Call, prepared: PreparedCall): Ruling {
  const { tool, input } = prepared;
  if (tool.delegate) {
    if (lineOf(run.state, run.key).length > MAX_DEPTH) {
      return refuse(call, 'error', `Workers may be nested at most ${MAX_DEPTH} deep. Do the work yourself.`);
    }
    workerProfile(run.profile, tool.delegate.agent); // Throws now for a worker that is badly defined.
    const subtasks = tool.delegate.subtasks(input).map(({ prompt, summary }) => ({ prompt, summary }));
    return { start: { ...prepared, subtasks } };
  }
  if (tool.execute) return { start: prepared };
  if (!tool.question) return { request: newRequest('external', call, { description: tool.description }) };

  if (run.mode === 'dont_ask')
    return refuse(call, 'denied', 'Nobody can be asked in this session. Decide yourself.');
  const { content, choices = [] } = tool.question(input);
  return { request: newRequest('question', call, { description: content, choices: [...choices] }) };
}

async function permit(
  run: ThreadRun,
  call: Call,
  prepared: PreparedCall,
  signal: AbortSignal,
): Promise<Ruling> {
  const decision = await decide(run, call, prepared);
  if (decision.behavior === 'deny')
    return refuse(call, 'denied', `Denied, so it did not run. ${decision.reason}`);
  if (call.answered) return handOut(run, call, prepared);

  if (await repeatsUnknown(run, call, prepared)) {
    if (UNATTENDED.includes(run.mode)) return refuse(call, 'denied', `Denied. ${REPEATS_UNKNOWN}`);
    return ask(run, call, prepared, { kind: 'approval', headsUp: REPEATS_UNKNOWN }, signal);
  }
  if (decision.behavior === 'allow') return handOut(run, call, prepared);
  if (run.mode === 'dont_ask')
    return refuse(call, 'denied', 'Denied: it needs approval, and nobody can be asked.');
  return ask(run, call, prepared, { ...decision, kind: 'approval' }, signal);
}

/** Works out what is to become of a call, from the journal alone. It changes nothing about the call. */
export async function rule(run: ThreadRun, call: Call, signal: AbortSignal): Promise<Ruling> {
  const answered = answeredResult(call);
  if (answered) return { finish: answered };
  if (call.problem) return refuse(call, 'error', call.problem);

  const catalog = await run.catalog();
  const tool = catalog.tools.get(call.tool);
  if (!tool) return refuse(call, 'error', missingTool(call, catalog));

  const validated = await validate(tool.inputSchema, call.input);
  if (validated.problem !== undefined) return refuse(call, 'error', `Invalid input. ${validated.problem}`);

  const judged = await judge(run, call.tool, tool, validated.value);
  const forbidden = run.profile.policy.forbids(judged);
  if (forbidden) return refuse(call, 'denied', `Denied, so it did not run. ${forbidden}`);

  const prepared: PreparedCall = { tool, input: validated.value, judged, partial: [] };
  if (call.workers !== undefined) {
    return tool.delegate ? { start: prepared } : refuse(call, 'error', 'The tool no longer starts workers.');
  }
  if (call.request?.kind === 'external' || call.request?.kind === 'question')
    return { request: call.request };
  if (call.starts > 0 && !call.answered) return afterCrash(run, call, prepared, signal);
  return permit(run, call, prepared, signal);
}
