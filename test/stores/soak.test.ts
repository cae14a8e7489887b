import { describe, expect, it } from 'vitest';
import { soakSqlite } from '../../scripts/soak/sqlite.ts';

const PATIENT = { timeout: 300_000 };

describe('real processes on one SQLite file', () => {
  it('repeat and lose nothing when killed, raced and frozen', PATIENT, async () => {
    const report = await soakSqlite({ seed: 1, kills: 9, races: 10, freezes: 9 });

    expect(Object.values(report.faults).flat()).toEqual([]);
    expect(report.uncertainCalls).toBeGreaterThan(0);
  });

  it.each(['fence', 'started'])('repeat an effect without the %s safeguard', PATIENT, async (without) => {
    const { faults } = await soakSqlite({ seed: 1, kills: 0, races: 0, freezes: 9, without });

    expect(faults.repeatedEffects).not.toEqual([]);
  });
});
