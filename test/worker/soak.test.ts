import { describe, expect, it } from 'vitest';
import { soakPostgres } from '../../scripts/soak/postgres.ts';
import { canStartPostgres } from '../support/postgres.ts';

describe.skipIf(!canStartPostgres)('real servers and workers (needs initdb)', () => {
  it(
    'repeat and lose nothing through kills, a freeze, a drain and a crash',
    { timeout: 400_000 },
    async () => {
      const report = await soakPostgres({ seed: 1, sessions: 10, servers: 2, workers: 2, rounds: 1 });

      // How fast a takeover is depends on the machine, so only the full soak judges it.
      const { slowTakeovers: _, ...faults } = report.faults;
      expect(Object.values(faults).flat()).toEqual([]);
      expect(Object.keys(report.harm)).toHaveLength(5);
      expect(report.unsafeEffects).toBeGreaterThan(0);
    },
  );
});
