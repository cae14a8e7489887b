import type { AgentDefinition } from '../../core/definition.ts';
import { ModelError } from '../../core/errors.ts';
import { textOf } from '../../core/messages.ts';
import type { Model, ModelRequest } from '../../core/model.ts';
import type { Store } from '../../core/store.ts';
import type { Tool } from '../../core/tool.ts';
import type { JournalRecord } from '../../journal/records.ts';
import { scriptedModel, type ScriptedTurn } from '../scripted-model.ts';
import type { Scenario } from './scenario.ts';
import { GARBLED, type Trace } from './trace.ts';

/** How the simulated user's messages begin, which tells the root's conversation from a worker's. */
export const USER_MESSAGE = 'Message';

/** A store as one process sees it. */
export interface MortalStore extends Store {
  dead: boolean;
  /** The process is gone: nothing more gets through, and its lease has run out. */
  kill(): Promise<void>;
}

/** Lets some turns of the promise queue pass. */
export async function turns(count: number): Promise<void> {
  for (let turn = 0; turn < count; turn++) await Promise.resolve();
}

/** The model, tools and store of a simulation, which all report to one trace. */
export class World {
  readonly trace: Trace;
  readonly model: Model;
  readonly #scenario: Scenario;
  readonly #failed = new Set<ScriptedTurn>();
  #delays = 0;

  constructor(scenario: Scenario, trace: Trace) {
    this.#scenario = scenario;
    this.trace = trace;
    this.model = scriptedModel(async (request) => {
      trace.requests.push(request);
      await this.#delay();
      return this.#turnFor(request);
    });
  }

  /** A definition that runs on the scripted model, with its tools and those of its workers observed. */
  observed<Definition extends AgentDefinition>(definition: Definition): Definition & { model: Model } {
    this.trace.permissionHook ||= !!definition.middleware?.some(({ permission }) => permission);
    const tools = Object.entries(definition.tools ?? {}).map(([name, tool]) => [
      name,
      this.#observedTool(name, tool),
    ]);
    return { ...definition, model: this.model, fallback: [], tools: Object.fromEntries(tools) };
  }

  /** One process's connection to a store. */
  connect(store: Store): MortalStore {
    const leases = new Map<string, number>();
    const alive = <Args extends unknown[], Result>(method: (...args: Args) => Promise<Result>) => {
      return async (...args: Args): Promise<Result> => {
        if (mortal.dead) throw new Error('The process is dead');
        return method(...args);
      };
    };

    const mortal: MortalStore = {
      ...store,
      dead: false,
      async kill() {
        mortal.dead = true;
        await turns(3); // An `acquire` may be on its way back.
        for (const [id, epoch] of leases) await store.release(id, epoch);
      },
      read: alive((id, after) => store.read(id, after)),
      post: alive((id, item) => store.post(id, item)),
      acquire: alive(async (id, ttlMs) => {
        const lease = await store.acquire(id, ttlMs);
        if (lease) leases.set(id, lease.epoch);
        return lease;
      }),
      append: alive(async (id, write) => {
        await this.#delay();
        const { crashAt } = this.#scenario;
        const fatal = !mortal.dead && ++this.trace.writes === crashAt?.write;
        if (fatal && !crashAt.landed) mortal.dead = true;

        const inbox = await alive(() => store.append(id, write))();
        this.trace.journal.push(...(write.records as JournalRecord[]));
        if (fatal) mortal.dead = true;
        return alive(async () => inbox)();
      }),
    };
    return mortal;
  }

  #delay(): Promise<void> {
    const { delays } = this.#scenario;
    return turns(delays[this.#delays++ % delays.length] ?? 0);
  }

  /** The turn depends only on the request, so that it is the same after a restart. Each failure happens once. */
  #turnFor({ messages }: ModelRequest): ScriptedTurn {
    const isRoot = textOf(messages[0]?.content ?? []).startsWith(USER_MESSAGE);
    const script = isRoot ? this.#scenario.script : this.#scenario.workerScript;
    const turn = script[messages.filter(({ role }) => role === 'assistant').length] ?? 'Finished.';
    if (typeof turn === 'string') return turn;

    if (turn.error instanceof ModelError && turn.error.retryable) {
      if (this.#failed.has(turn)) return { ...turn, error: undefined };
      this.#failed.add(turn);
    }
    const calls = turn.calls?.map((call, index) =>
      call.arguments === undefined ? call : { ...call, id: `${GARBLED}-${messages.length}-${index}` },
    );
    return { ...turn, calls };
  }

  #observedTool(name: string, tool: Tool): Tool {
    if (tool.delegate)
      return { ...tool, delegate: { ...tool.delegate, agent: this.observed(tool.delegate.agent) } };
    if (!tool.execute) return tool;

    return {
      ...tool,
      execute: async (input, context) => {
        const { executions, journal, answers } = this.trace;
        const { toolCallId, idempotencyKey } = context;
        executions.push({
          name,
          tool,
          input,
          toolCallId,
          idempotencyKey,
          records: journal.length,
          answers: answers.length,
        });
        await this.#delay();
        return tool.execute?.(input, context);
      },
    };
  }
}
