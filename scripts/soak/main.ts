import { Command, InvalidArgumentError, Option } from 'commander';
import { type PostgresSoak, soakPostgres } from './postgres.ts';
import { SABOTAGE } from './sabotage.ts';
import { soakSqlite, type SqliteSoak } from './sqlite.ts';

function count(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

async function report<Options extends object>(
  options: Options,
  soak: (options: Options) => Promise<{ faults: Record<string, string[]> }>,
): Promise<void> {
  console.log(options);
  const began = performance.now();
  const { faults, ...figures } = await soak(options);

  console.log({ ...figures, seconds: Math.round((performance.now() - began) / 1000) });
  for (const [kind, found] of Object.entries(faults)) {
    console.log(`${kind}: ${found.length}`, ...found.slice(0, 10).map((fault) => `\n  ${fault}`));
    if (found.length > 0) process.exitCode = 1;
  }
}

const program = new Command('soak');

function soakCommand(name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option('--seed <number>', 'fixes when harm is done', count, 1);
}

soakCommand('sqlite', 'Kill, race and freeze processes that share a SQLite file')
  .option('--kills <count>', 'SIGKILLs', count, 1000)
  .option('--races <count>', 'double resumes', count, 200)
  .option('--freezes <count>', 'SIGSTOPs past the lease', count, 27)
  .addOption(
    new Option('--without <safeguard>', 'break the store, to see the soak fail').choices(
      Object.keys(SABOTAGE),
    ),
  )
  .action((options: SqliteSoak) => report(options, soakSqlite));

soakCommand('postgres', 'Kill, freeze and drain servers and workers, and crash their PostgreSQL')
  .option('--sessions <count>', 'each with two orders', count, 2000)
  .option('--servers <count>', 'HTTP servers', count, 2)
  .option('--workers <count>', 'worker processes', count, 4)
  .option('--rounds <count>', 'how often each kind of harm is done', count, 4)
  .action((options: PostgresSoak) => report(options, soakPostgres));

await program.parseAsync();
