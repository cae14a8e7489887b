import { cpus, loadavg, totalmem } from 'node:os';

/**
 * A figure held against a limit.
 * @typedef {{ name: string, value: number, atMost?: number, atLeast?: number }} Target
 */

/** @param {number | string | undefined} value */
function cell(value) {
  if (typeof value === 'string') return value;
  if (!Number.isFinite(value)) return '–';
  return value.toLocaleString('en-US', { maximumFractionDigits: Math.abs(value) < 10 ? 2 : 0 });
}

/**
 * Prints a Markdown table.
 * @param {string[]} head
 * @param {(number | string | undefined)[][]} rows
 */
export function printTable(head, rows) {
  const lines = [head, head.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`);
  console.log(`${lines.join('\n')}\n`);
}

/**
 * Prints each target with its verdict. One whose figures were not measured is left out.
 * @param {Target[]} targets
 */
export function printTargets(targets) {
  const rows = targets
    .filter(({ value }) => Number.isFinite(value))
    .map(({ name, value, atMost, atLeast }) => {
      if (atMost !== undefined) return [name, value, `≤ ${atMost}`, value <= atMost ? 'met' : '**missed**'];
      if (atLeast !== undefined)
        return [name, value, `≥ ${atLeast}`, value >= atLeast ? 'met' : '**missed**'];
      return [name, value, '', ''];
    });
  if (rows.length > 0) printTable(['Measure', 'Value', 'Target', 'Verdict'], rows);
}

/**
 * Prints what the figures were measured on.
 * @param {number} rounds
 */
export function printMachine(rounds) {
  const hardware = `${cpus()[0]?.model}, ${cpus().length} cores, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const software = `${process.platform} ${process.arch}, Node ${process.versions.node}`;
  console.log(`${hardware}; ${software}; load ${cell(loadavg()[0])} at the start. Median of ${rounds}.\n`);
}
