// The built package, as a program that installed it would get it.
import manifest from '../package.json' with { type: 'json' };

// The package's own copy, since such a program has only one.
export { z } from '../node_modules/zod/index.js';

/**
 * Imports a public entry point from dist/.
 * @param {string} name Such as `agentchart` or `agentchart/sqlite`.
 */
export function load(name) {
  const file = manifest.exports[name.replace(manifest.name, '.')];
  if (!file) throw new Error(`${name} is not an entry point`);
  return import(new URL(`../${file}`, import.meta.url).href);
}
