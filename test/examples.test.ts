import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { describe, test } from 'vitest';

const root = fileURLToPath(new URL('..', import.meta.url));
const examples = readdirSync(`${root}examples`).filter((name) => name.endsWith('.ts'));

/** Text that an example prints, in this order. */
const TELLING: Record<string, string[]> = {
  'quick-start.ts': ['lookUp: {', 'May I run refund', '[asking]', 'Refunded 2400 cents', '$24', '[done]'],
  'paused-approval.ts': ['is asking', 'Process 2', 'Approving refund', 'Refunding order 81', 'is done'],
  'paused-snapshot.ts': ['is asking', 'Process 2', 'Refunding order 81', 'is done'],
  'guardrail.ts': ['never send a password', '[0 model calls', 'refund: Denied', 'card **** 4242.'],
  'long-conversation.ts': ['characters omitted', 'read_result [', 'Compacted', 'Found it: job 412'],
  'writer-verifier.ts': ['waits for an answer', 'Process 2', 'Draft 1', 'Draft 2: Pour better.', 'passed it'],
  'data-analysis.ts': [
    'reasoning ',
    '\ntool_call ',
    '\ninput_required ',
    '\ntool_communication ',
    '\nsubagent_event ',
    '\nworker_done ',
    '\napproval_required ',
    '\ntool_result ',
    '\ntoken ',
    '\nusage ',
    '\nresponse ',
    '\nerror ',
    'Fossil Fuels: mean 36478 GWh, change -17%',
    'Nuclear Energy: mean 4712 GWh, change 35%',
    'Renewables: mean 9660 GWh, change 1426%',
  ],
  'structured-output.ts': [
    'Steered: Check order 82',
    'Nine days late',
    'Invalid input',
    'Late: 82. Priority: high. Reason for stopping: budget.',
  ],
  'property-test.ts': ['Every invariant held in 50 scenarios'],
};

describe('the examples', () => {
  // Vitest runs five concurrent tests at a time.
  test.concurrent.for(examples)(
    '%s runs to its end',
    { timeout: 180_000 },
    async (name, { expect, signal }) => {
      const { exitCode, stdout, stderr } = await execa(
        process.execPath,
        ['--import', 'tsx', `examples/${name}`],
        {
          cwd: root,
          stdin: 'ignore',
          reject: false,
          cancelSignal: signal,
        },
      );
      expect(exitCode, stderr).toBe(0);

      let rest = stdout;
      for (const text of TELLING[name] ?? []) {
        expect(rest).toContain(text);
        rest = rest.slice(rest.indexOf(text) + text.length);
      }
    },
  );

  test('are all in the index', ({ expect }) => {
    const index = readFileSync(`${root}examples/README.md`, 'utf8');
    expect(examples.filter((name) => !index.includes(`(${name})`))).toEqual([]);
    expect(examples).toEqual(expect.arrayContaining(Object.keys(TELLING)));
  });
});
