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

  /** The store as a server in one folder may use it: other folders' sessions are not listed, and cannot run. */
  confine(store: Store, here: Origin): Store {
    const claim = async (id: string): Promise<void> => {
      const origin = await this.get(id);
      if (!origin) return this.set(id, here);
      if (origin.directory === here.directory) return;
      throw new AgentError(
        'invalid_input',
        `Session "${id}" belongs to ${origin.directory}. Run it from there.`,
      );
    };

    return {
      ...store,
      list: (query = {}) =>
        this.list(store, query, (origin) => (origin ?? here).directory === here.directory),
      acquire: (id, ttlMs) => claim(id).then(() => store.acquire(id, ttlMs)),
      post: (id, item) => claim(id).then(() => store.post(id, item)),
    };
  }

  #path(id: string): string {
    return stateFileFor('origins', JSON.stringify([this.#store, id]));
  }
}
