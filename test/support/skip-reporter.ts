import type { Reporter, TestModule } from 'vitest/node';

/** Recordings of providers are not ours to ship, so no machine can be expected to have them. */
const OPTIONAL = 'AGENTCHART_STREAMS';

/** Says what was skipped and what it needs. With `AGENTCHART_NO_SKIPS`, a missing program fails the run. */
export class SkipReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const skipped = modules.flatMap((module) => [...module.children.allTests('skipped')]);
    // A test that a name filter left out names no need.
    const needs = new Set(skipped.flatMap(({ fullName }) => /^.*\(needs [^)]*\)/.exec(fullName)?.[0] ?? []));
    for (const need of needs) console.log(`Skipped: ${need}`);

    const required = skipped.filter(({ fullName }) => !fullName.includes(OPTIONAL));
    if (process.env.AGENTCHART_NO_SKIPS && required.length > 0) {
      console.error(`${required.length} tests were skipped, starting with: ${required[0]?.fullName}`);
      process.exitCode = 1;
    }
  }
}
