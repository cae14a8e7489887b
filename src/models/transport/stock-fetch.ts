import { isRecord } from '../../core/json.ts';
import { memoize } from '../json-body.ts';

/** Where Node's `fetch` finds its proxy, TLS and mock settings. Newer versions of undici use the second. */
const DISPATCHER_KEYS = [Symbol.for('undici.globalDispatcher.1'), Symbol.for('undici.globalDispatcher.2')];

const originalFetch = globalThis.fetch;

const isPlainAgent = memoize((dispatcher: object): boolean => {
  const prototype: object = Object.getPrototypeOf(dispatcher);
  const intercepted = Reflect.get(dispatcher, 'dispatch') !== Reflect.get(prototype, 'dispatch');

  const key = Object.getOwnPropertySymbols(dispatcher).find(({ description }) => description === 'options');
  const options: unknown = key && Reflect.get(dispatcher, key);
  return dispatcher.constructor.name === 'Agent' && !intercepted && !(isRecord(options) && options.connect);
});

/**
 * Whether `fetch` is Node's own with nothing configured, so that `node:http` would do just the same. It is not
 * in a browser or another runtime, behind a proxy, under a custom dispatcher, or once `fetch` has been replaced.
 */
export function fetchIsStock(): boolean {
  if (globalThis.fetch !== originalFetch || !globalThis.process?.getBuiltinModule) return false;

  const [older, newer] = DISPATCHER_KEYS.map((key): unknown => Reflect.get(globalThis, key));
  const dispatcher = newer ?? older;
  return isRecord(dispatcher) && isPlainAgent(dispatcher);
}
