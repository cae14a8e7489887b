import { existsSync } from 'node:fs';
import { AgentError } from '../core/errors.ts';
import type { Model } from '../core/model.ts';
import type { Store } from '../core/store.ts';
import type { Agent } from '../session/agent.ts';
import { importAgent, modulePath } from './agent-module.ts';
import type { Recipe } from './coding-agent.ts';
import { loadConfig, userConfig } from './config/load.ts';
import { serversInFiles } from './config/mcp-files.ts';
import { type Config, mergeConfig } from './config/schema.ts';
import { type Flags, flagsOver } from './flags.ts';
import { createModel, MODEL_ADVICE, modelNameOf } from './model.ts';
import { type Origin, Origins } from './origins.ts';
import { tell } from './output.ts';
import { expandStore, statePath } from './places.ts';

/** The settings for a folder, and the model that they come to. */
export interface Setup {
  config: Config;
  model: Model | undefined;
}

/** Reads a folder's settings. With `canAsk`, the person at the terminal is asked about a project's risky ones. */
export async function setupFor({ directory, flags }: Origin, canAsk = false): Promise<Setup> {
  const config = await loadConfig(directory, flags, canAsk);
  const name = modelNameOf(config);
  return { config, model: name === undefined ? undefined : await createModel(name, config) };
}

function isPostgres(location: string): boolean {
  return /^postgres(ql)?:\/\//i.test(location);
}

async function storeLocation(flags: Flags): Promise<string> {
  const store = flags.store ?? (await userConfig()).store ?? statePath('sessions.db');
  if (!store.trim()) throw new AgentError('invalid_config', '--store is blank');
  return expandStore(store);
}

/** What one command works with: a store, its sessions' origins, and an agent. It closes whatever it opened. */
export class Host {
  readonly origins: Origins;
  readonly #flags: Flags;
  /** The user's module, or else the store's file or URL. */
  readonly #location: string;
  readonly #cleanups: (() => unknown)[] = [];
  #store: Promise<Store> | undefined;

  /** Runs a command's work with a host. */
  static async with<T>(flags: Flags, work: (host: Host) => Promise<T>): Promise<T> {
    const host = new Host(flags, flags.agent ? modulePath(flags.agent, flags) : await storeLocation(flags));
    try {
      return await work(host);
    } finally {
      for (const cleanup of host.#cleanups.reverse()) await cleanup();
    }
  }

  private constructor(flags: Flags, location: string) {
    this.#flags = flags;
    this.#location = location;
    // The same database is the same store, whoever signs in to it.
    this.origins = new Origins(isPostgres(location) ? location.replace(/\/\/.*@/, '//') : location);
  }

  /** The origin of a session that is made now. */
  get here(): Origin {
    return { directory: process.cwd(), flags: flagsOver({}, this.#flags) };
  }

  /** Throws unless the store is PostgreSQL. */
  requirePostgres(who: string): void {
    if (!isPostgres(this.#location))
      throw new AgentError('invalid_config', `${who} needs --store postgres://…`);
  }

  /** With `--inspect`, starts the relay and says where to watch. */
  async inspector(): Promise<Recipe['inspect']> {
    if (!this.#flags.inspect) return undefined;
    const inspector = await (await import('../inspect/index.ts')).startInspector();
    this.#cleanups.push(() => inspector.close());
    tell(`Watch in the Stately inspector: ${inspector.url}`);
    return inspector.inspect;
  }

  store(): Promise<Store> {
    return (this.#store ??= this.#openStore());
  }

  /** An agent that can read, copy and delete sessions. It is never asked to run one. */
  async reader(): Promise<Agent> {
    const [{ createAgent }, { scriptedModel }, store] = await Promise.all([
      import('../session/agent.ts'),
      import('../testing/scripted-model.ts'),
      this.store(),
    ]);
    return createAgent({ model: scriptedModel([]), store });
  }

  /** The agent to run in a folder: the user's module, or else the coding agent. */
  async agent(
    origin: Origin,
    setup?: Setup,
    extras: Pick<Recipe, 'store' | 'execution' | 'inspect'> = {},
  ): Promise<Agent> {
    const { directory, flags } = origin;
    if (!existsSync(directory)) {
      const advice = 'To go on in the current folder, add --here.';
      throw new AgentError('invalid_config', `The session's folder ${directory} is gone. ${advice}`);
    }
    // Relative paths in MCP settings, and in a module's tools, mean the session's folder.
    process.chdir(directory);
    if (this.#flags.agent) return this.store().then(() => importAgent(this.#location));

    const { config, model } = setup ?? (await setupFor(origin));
    if (!model) throw new AgentError('invalid_config', `There is no model. ${MODEL_ADVICE}`);
    const mcpServers = await serversInFiles(flags.mcpConfig ?? [], this.#flags.mcpConfig ?? []);
    const [{ codingAgent }, store] = await Promise.all([import('./coding-agent.ts'), this.store()]);
    const inspect = await this.inspector();
    const agent = await codingAgent({
      directory,
      model,
      config: mergeConfig(config, { mcpServers }),
      store,
      inspect,
      ...extras,
    });
    this.#cleanups.push(() => agent.close());
    return agent;
  }

  async #openStore(): Promise<Store> {
    const location = this.#location;
    const agent = this.#flags.agent ? await importAgent(location) : undefined;
    const store =
      agent?.store ??
      (isPostgres(location)
        ? (await import('../stores/postgres.ts')).postgresStore(location)
        : (await import('../stores/sqlite.ts')).sqliteStore(location));

    this.#cleanups.push(
      () => store.close?.(),
      () => agent?.close(),
    );
    return store;
  }
}
