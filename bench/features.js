import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { medians } from './processes.js';
import { printTable, printTargets } from './report.js';

/**
 * What a file in features/ exports.
 * @typedef {object} Feature
 * @property {string} description
 * @property {Record<string, (server: { origin: string }) => Promise<Record<string, number>>>} cases
 * Each runs in a fresh process, in an empty working directory, and throws if the work was not done.
 * @property {(results: Record<string, Record<string, number>>) => import('./report.js').Target[]} [targets]
 */

/** The name of each file in features/. */
export const FEATURES = readdirSync(new URL('features', import.meta.url))
  .filter((file) => file.endsWith('.js'))
  .map((file) => basename(file, '.js'));

const HEADINGS = { cpuMs: 'CPU ms', wallMs: 'Elapsed ms' };

/**
 * Runs a feature's cases and prints its tables.
 * @param {string} feature
 * @param {{ origin: string, rounds: number, profile?: string }} options
 */
export async function runFeature(feature, { origin, ...options }) {
  /** @type {Feature} */
  const { description, cases, targets } = await import(`./features/${feature}.js`);
  console.log(`## ${feature}\n\n${description}\n`);

  const names = Object.keys(cases);
  const results = await medians(
    Object.fromEntries(names.map((name) => [name, { feature, name, origin }])),
    options,
  );
  const columns = [...new Set(Object.values(results).flatMap(Object.keys))];
  printTable(
    ['Case', ...columns.map((key) => HEADINGS[key] ?? key)],
    names.map((name) => [name, ...columns.map((key) => (results[name] ? results[name][key] : 'failed'))]),
  );
  if (targets && names.every((name) => results[name])) printTargets(targets(results));
}
