import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Something that really happened, whatever the store says. */
type Entry =
  | { type: 'accepted'; order: string }
  | { type: 'effect'; tool: string; order: string; key: string }
  | { type: 'invalid_transcript' }
  | { type: 'acquired'; pid: number; epoch: number; at: number }
  | { type: 'frozen' }
  | { type: 'finished' };

/** The outside world: one file for each session, which no store and no kill can take a line from. */
export class Ledger {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  add(sessionId: string, entry: Entry): void {
    appendFileSync(this.#fileOf(sessionId), `${JSON.stringify(entry)}\n`);
  }

  read<Type extends Entry['type']>(sessionId: string, type: Type): Extract<Entry, { type: Type }>[] {
    const lines = readFileSync(this.#fileOf(sessionId), { encoding: 'utf8', flag: 'a+' }).split('\n');
    const entries = lines.slice(0, -1).map((line) => JSON.parse(line));
    return entries.filter((entry) => entry.type === type);
  }

  #fileOf(sessionId: string): string {
    return join(this.folder, `${sessionId}.jsonl`);
  }
}
