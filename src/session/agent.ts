import { z } from 'zod';
import type { AgentDefinition } from '../core/definition.ts';
import { describeEnding } from '../core/endings.ts';
import { newId } from '../core/ids.ts';
import type { AsJson } from '../core/json.ts';
import type { PendingRequest } from '../core/requests.ts';
import type { Infer, Schema } from '../core/schema.ts';
import type { ListQuery, SessionInfo, Store } from '../core/store.ts';
import { toolResult } from '../core/tool-result.ts';
import { tool, type Tool } from '../core/tool.ts';
import { parseExport, parseSnapshot } from '../journal/snapshot.ts';
import { pendingOf } from '../journal/views.ts';
import { adopt, implant } from './adopt.ts';
import type { Session } from './api.ts';
import { catalogOf } from './catalog.ts';
import { type AgentMachine, embeddedMachine, type TaskMachine } from './charts.ts';
import { checkName } from './commands.ts';
import { Driver } from './driver.ts';
import { createEngine } from './engine.ts';
import { optionsOf } from './method-options.ts';
import { type AgentOptions, checkOptions } from './options.ts';
import { SessionHandle } from './session.ts';

/** A configured agent. It holds no conversation itself: those are its sessions. */
export interface Agent<Output = unknown, Context = never> {
  readonly name: string;
  readonly store: Store;
  /** Whether this process runs its sessions, or leaves them to workers. */
  readonly execution: 'local' | 'workers';
  /** The agent chart for `createActor` and `useMachine`. */
  readonly machine: AgentMachine;
  /** The same for one reply, finishing with its `Outcome`: what a parent machine invokes. */
  readonly task: TaskMachine<Output>;

  /** Opens a session, which exists from its first command on. Without an id it is a new one. */
  session(id?: string): Session<Output>;
  /** The stored sessions, most recently updated first. */
  sessions(query?: ListQuery): Promise<SessionInfo[]>;
  /**
   * Opens the session of a snapshot. It is a `conflict` if the store has moved on since. Without a shared
   * durable store, each restored copy is independent.
   */
  restore(snapshot: unknown): Promise<Session<Output>>;
  /** Stores a session from `session.export()`. It is a `conflict` if the store has one with that id. */
  import(exported: unknown): Promise<Session<Output>>;
  /** Does what a session has left to do, from its inbox or after a crash, unless another process is at it. */
  advance(sessionId: string): Promise<void>;
  /** This agent as a specialist for another. It runs as a worker in the caller's session. */
  asTool(options: { description: string; timeoutMs?: number }): Tool<{ task: string }, Context>;
  /**
   * Aborts what is running, releases leases, and ends MCP servers. With `drain`, running tools and model
   * calls finish first. Either way `resume` continues an unfinished reply. The store stays open.
   */
  close(options?: { drain?: boolean }): Promise<void>;
}

function specialist(
  agent: AgentDefinition,
  { description, timeoutMs }: { description: string; timeoutMs?: number },
): Tool<{ task: string }> {
  return tool({
    description,
    inputSchema: z.object({
      task: z.string().regex(/\S/).describe('All that the specialist needs: it sees nothing else.'),
    }),
    // Delegating changes nothing by itself. Each of the worker's own calls is judged.
    readOnly: true,
    delegate: {
      agent,
      timeoutMs,
      subtasks: ({ task }) => [{ prompt: task, summary: agent.name ?? 'specialist' }],
      report: (endings) =>
        toolResult(endings.map(describeEnding).join(), {
          isError: endings.some(({ status }) => status !== 'done'),
        }),
    },
  });
}

/** Creates an agent. It throws `invalid_config` for an option or a rule that cannot work. */
export function createAgent<Context = undefined, OutputSchema extends Schema = never>(
  options: AgentOptions<Context, OutputSchema>,
): Agent<
  [OutputSchema] extends [never] ? undefined : AsJson<Infer<OutputSchema>>,
  [Context] extends [undefined] ? unknown : Context
>;
export function createAgent(options: AgentOptions<unknown>): Agent {
  checkOptions(options);
  const engine = createEngine(options);
  const { store, profile } = engine;
  catalogOf(profile, [], engine.warn);

  // Handles on one id share a driver, and the agent keeps none that nobody holds.
  const drivers = new Map<string, WeakRef<Driver>>();
  const forgotten = new FinalizationRegistry<string>((id) => drivers.get(id)?.deref() ?? drivers.delete(id));
  let machine: AgentMachine | undefined;
  let task: AgentMachine | undefined;

  function driverOf(id: string): Driver {
    let driver = drivers.get(id)?.deref();
    if (!driver) {
      driver = new Driver(engine, checkName(id, 'session id'));
      drivers.set(id, new WeakRef(driver));
      forgotten.register(driver, id);
    }
    return driver;
  }

  function open(id: string = newId('ses'), shown?: PendingRequest[]): Session {
    return new SessionHandle(driverOf(id), open, shown);
  }

  return {
    name: profile.name,
    store,
    execution: options.execution ?? 'local',
    get machine() {
      return (machine ??= embeddedMachine(engine, { oneReply: false }));
    },
    get task() {
      return (task ??= embeddedMachine(engine, { oneReply: true }));
    },

    session: (id) => open(id),
    sessions: async (query) => store.list(optionsOf('sessions', query)),
    advance: async (id) => driverOf(id).advance(),
    asTool: (toolOptions) => specialist(options, toolOptions),

    async restore(data) {
      const snapshot = parseSnapshot(data);
      await adopt(store, snapshot);
      return open(snapshot.sessionId, pendingOf(snapshot));
    },

    async import(data) {
      const { state, records, inbox } = parseExport(data);
      await implant(store, state, records);
      for (const item of inbox) await store.post(state.sessionId, item);
      return open(state.sessionId);
    },

    async close(how = {}) {
      const { drain = false } = optionsOf('close', how);
      engine.closed = true;
      await Promise.all(Array.from(engine.active, (running) => running.close(drain)));
      for (const end of engine.followers) end();
      await Promise.all([...new Set(profile.everyToolset)].map(async (toolset) => toolset.close?.()));
    },
  };
}
