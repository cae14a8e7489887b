import { type Limits, type Phase, type Progress, progressOf } from '../../machines/progress.ts';
import type { Delegation } from '../core/definition.ts';
import { AgentError, messageOf } from '../core/errors.ts';
import type { EventBody } from '../core/events.ts';
import { viaJson } from '../core/json.ts';
import type { HookScope } from '../core/middleware.ts';
import type { Ending } from '../core/outcome.ts';
import type { PermissionMode } from '../core/permission.ts';
import { digest } from '../core/text.ts';
import type { Scope, ToolsetContents, ToolState } from '../core/tool.ts';
import type { RecordBody } from '../journal/records.ts';
import { type Reply, ROOT, safeKey, type State, type Thread } from '../journal/state.ts';
import { pathOf, replyOf, threadOf } from '../journal/views.ts';
import type { PreparedCall } from './calls/prepared.ts';
import { type Catalog, catalogOf } from './catalog.ts';
import type { Draft } from './draft.ts';
import { offloadedResults } from './offloading.ts';
import type { Profile } from './profile.ts';
import type { ReplyHooks } from './reply-hooks.ts';
import type { Runtime } from './runtime.ts';

/** One conversation as it runs here: the root agent's, or a worker's. Actors do their work through it. */
export class ThreadRun {
  readonly runtime: Runtime;
  readonly key: string;
  readonly profile: Profile;
  readonly limits: Limits;
  /** Names the conversation to a provider's prompt cache without giving away the session's id. */
  readonly cacheKey: string;
  /** For a worker, the delegation that started it. */
  readonly delegation: Delegation | undefined;
  /** Calls that passed their check, by id. */
  readonly prepared = new Map<string, PreparedCall>();
  /** The response that is streaming. */
  draft: Draft | undefined;
  hooks: ReplyHooks | undefined;
  entered = false;
  backingOff = false;
  /** Whether the actor's own message has had its reply. A task then leaves further messages to others. */
  replied = false;
  verdict: Ending | undefined;

  #providerIds: Set<string> | undefined;

  constructor(runtime: Runtime, key: string, profile: Profile, delegation?: Delegation) {
    const { budget, compaction, maxConcurrency } = runtime.engine;
    this.runtime = runtime;
    this.key = key;
    this.profile = profile;
    this.delegation = delegation;
    this.cacheKey = digest(runtime.replica.sessionId + key);
    this.limits = {
      budget,
      maxConcurrency,
      maxIterations: profile.maxIterations,
      wantsOutput: profile.output !== undefined,
      compaction: { ...compaction, window: profile.models[0].contextWindow },
    };
  }

  get state(): State {
    return this.runtime.state;
  }

  get thread(): Thread {
    return threadOf(this.state, this.key);
  }

  get reply(): Reply {
    return replyOf(this.thread);
  }

  get phases(): Map<string, Phase> {
    return this.runtime.phases;
  }

  get mode(): PermissionMode {
    return this.profile.rules.mode ?? this.state.mode ?? this.runtime.engine.mode;
  }

  get scope(): Scope {
    return { sessionId: this.state.sessionId, context: this.runtime.context };
  }

  /** The facts for the agent chart's guards. */
  progress({ oneReply }: { oneReply: boolean }): Progress {
    const { intake, phases, draining, failure } = this.runtime;
    const activity = {
      phases,
      draining,
      called: this.key === ROOT && intake.waiting.length > 0,
      engaged: intake.engaged && !failure && !(oneReply && this.replied),
      entered: this.entered,
      backingOff: this.backingOff,
      verdict: this.verdict,
    };
    return progressOf(this.state, this.key, activity, this.limits);
  }

  /** Stages a record in this thread. */
  record(body: RecordBody): void {
    const { writer } = this.runtime;
    if (!writer) throw new AgentError('internal', 'A record was staged without the lease');
    writer.record(body, this.key);
  }

  /** Makes all that is staged durable. A failure also fails the session, so nobody has to await it. */
  commit(): Promise<void> {
    return this.runtime.writer?.commit() ?? Promise.resolve();
  }

  /** Emits a live event. A worker's stay hidden. */
  readonly live = (event: EventBody): void => {
    if (this.key === ROOT) this.runtime.writer?.live(event);
  };

  /** The thread's scratch values. Changes go into `changes` if it is given, else straight to the journal. */
  scratch(changes?: Map<string, unknown>): ToolState {
    return {
      get: (key) =>
        viaJson(changes?.has(key) ? changes.get(key) : this.state.threads[this.key]?.scratch[safeKey(key)]),
      set: (key, data) => {
        const value = viaJson(data);
        if (changes) changes.set(key, value);
        else if (this.runtime.writer?.open && this.key in this.state.threads) {
          this.record({ type: 'scratch_set', changes: [{ key, value }] });
        }
      },
    };
  }

  /** What middleware is told. */
  readonly hookScope = (): HookScope => ({
    ...this.scope,
    agentName: this.profile.name,
    replyId: this.thread.reply?.id ?? '',
    path: pathOf(this.state, this.key),
    state: this.scratch(),
  });

  /** The tools that are active now. A toolset that fails is left out, with a warning. */
  async catalog(): Promise<Catalog> {
    const { warn } = this.runtime.engine;
    const { toolsets = [] } = this.profile.definition;
    const sources: ToolsetContents[] = [];

    if (toolsets.length > 0) {
      const scope = { state: this.scratch(), warn };
      for (const loaded of await Promise.allSettled(toolsets.map(async (toolset) => toolset.load(scope)))) {
        if (loaded.status === 'fulfilled') sources.push(loaded.value);
        else warn(`A toolset was left out: ${messageOf(loaded.reason)}`);
      }
    }
    return catalogOf(this.profile, [...sources, ...offloadedResults(this.runtime.engine, this.state)], warn);
  }

  /** The provider's id for a call, unless this conversation has had it before. */
  claimProviderId(id: string | undefined): string | undefined {
    this.#providerIds ??= new Set(
      this.thread.messages.flatMap((message) => (message.role === 'tool' && message.providerId) || []),
    );
    if (!id || this.#providerIds.has(id)) return undefined;
    this.#providerIds.add(id);
    return id;
  }
}
