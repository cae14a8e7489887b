import { rm } from 'node:fs/promises';
import { z } from 'zod';
import { AgentError, parseOrThrow } from '../core/errors.ts';
import { permissionModeSchema } from '../core/permission.ts';
import type { ListQuery, SessionInfo, Store } from '../core/store.ts';
import { readJsonFile, writeJsonFile } from './json-file.ts';
import { stateFileFor } from './places.ts';

const list = z.array(z.string());
const originSchema = z.object({
  directory: z.string(),
  flags: z
    .object({
      model: z.string(),
      baseUrl: z.string(),
      mode: permissionModeSchema,
      sandbox: z.boolean(),
      allow: list,
      ask: list,
      deny: list,
      mcpConfig: list,
    })
    .partial(),
});

/** Where a session was made, and with which flags. */
export type Origin = z.infer<typeof originSchema>;

const PAGE = 100;

/** Why a process must not run a session: it is in another folder, or lacks a restriction of the session's. */
function obstacle({ directory, flags }: Origin, here: Origin): string | undefined {
  if (directory !== here.directory) return `belongs to ${directory}`;
  if (flags.sandbox && !here.flags.sandbox) return 'was made with --sandbox';
  if (flags.mode === 'explore' && here.flags.mode !== 'explore') return 'was made with --mode explore';

  for (const kind of ['deny', 'ask'] as const) {
    const missing = flags[kind]?.find((rule) => !here.flags[kind]?.includes(rule));
    if (missing) return `was made with --${kind} ${missing}`;
  }
  return undefined;
}

/**
 * The origins of one store's sessions. They are kept in the user's state folder and not in the journal, so that
 * an imported session cannot choose a folder, a server or a program.
 */
export class Origins {
  readonly #store: string;

  /** `store` is any text that names the store. */
  constructor(store: string) {
    this.#store = store;
  }

  async get(id: string): Promise<Origin | undefined> {
    const path = this.#path(id);
    return parseOrThrow(
      originSchema.optional(),
      await readJsonFile(path),
      'invalid_config',
      `Invalid ${path}`,
    );
  }

  set(id: string, origin: Origin): Promise<void> {
    return writeJsonFile(this.#path(id), originSchema.parse(origin));
  }

  delete(id: string): Promise<void> {
    return rm(this.#path(id), { force: true });
  }

  /** The stored sessions whose origin passes `test`, most recently updated first. */
  async list(store: Store, query: ListQuery, test: (origin?: Origin) => boolean): Promise<SessionInfo[]> {
    const { status, limit = PAGE } = query;
    const found: SessionInfo[] = [];
    let { after } = query;
    do {
      const page = await store.list({ status, after, limit: PAGE });
      for (const info of page) {
        if (test(await this.get(info.id)) && found.push(info) === limit) return found;
      }
      after = page[PAGE - 1];
    } while (after);
    return found;
  }

  /**
   * The store as a server or worker may use it: sessions that it must not run are neither listed nor written.
   * With `adopts` it takes on those that were made on other machines.
   */
  confine(store: Store, here: Origin, { adopts }: { adopts: boolean }): Store {
    const claim = async (id: string): Promise<void> => {
      const origin = await this.get(id);
      if (!origin && (adopts || !(await store.info(id)))) return this.set(id, here);
      const problem = origin ? obstacle(origin, here) : 'was made elsewhere';
      if (problem) throw new AgentError('invalid_input', `Session "${id}" ${problem}, so it cannot run here`);
    };

    return {
      ...store,
      list: (query = {}) => this.list(store, query, (origin) => (origin ? !obstacle(origin, here) : adopts)),
      acquire: (id, ttlMs) => claim(id).then(() => store.acquire(id, ttlMs)),
      post: (id, item) => claim(id).then(() => store.post(id, item)),
    };
  }

  #path(id: string): string {
    return stateFileFor('origins', JSON.stringify([this.#store, id]));
  }
}
