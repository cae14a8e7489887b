import { isUnknown, UNKNOWN } from '../words.ts';
import { mentioning, reading, writing, type Effect, type Program } from './effect.ts';
import { notUnderstood, readArguments } from './flags.ts';

/** A program that runs the command after its flags and `skip` operands of its own. */
function wrapper(known: string, effect: Effect = { transparent: true }, skip = 0): Program {
  return (args) => {
    const { operands, unclear } = readArguments(args, known, { stop: true });
    return { ...effect, runs: [operands.slice(skip)], unclear };
  };
}

/** Sets variables, then runs the rest. */
function withVariables(words: string[]): Effect {
  const end = words.findIndex((word) => !word.includes('='));
  const assignments = end < 0 ? words : words.slice(0, end);
  const strange = assignments.find(isUnknown);
  return {
    assigns: assignments.map((word) => word.slice(0, word.indexOf('='))),
    runs: [words.slice(assignments.length)],
    unclear: strange && notUnderstood(strange),
  };
}

function env(args: string[]): Effect {
  const { operands, values, unclear } = readArguments(
    args,
    'i C:S:u: --ignore-environment --unset= --chdir=',
    {
      stop: true,
    },
  );
  const split = values('-S');
  if (split.length > 0) return { scripts: [[...split, ...operands].join(' ')], unclear: notUnderstood('-S') };

  const effect = withVariables(operands[0] === '-' ? operands.slice(1) : operands);
  const directory = values('-C', '--chdir').at(-1);
  return {
    ...effect,
    // Without a command it prints the environment.
    transparent: effect.runs?.[0]?.length !== 0,
    directory,
    uses: directory === undefined ? [] : reading(['.']),
    unclear: unclear ?? effect.unclear,
  };
}

function sudo(args: string[]): Effect {
  const { operands, unclear } = readArguments(args, 'AbEHknS g:p:u: --user= --preserve-env', { stop: true });
  const effect = withVariables(operands);
  return { ...effect, unclear: unclear ?? effect.unclear };
}

function xargs(args: string[]): Effect {
  const known = '0prtx a:d:E:I:L:n:P:s: --null --no-run-if-empty --max-args= --max-procs= --delimiter=';
  const { operands, values, unclear } = readArguments(args, known, { stop: true });
  const marks = values('-I');
  const command = (operands.length > 0 ? operands : ['echo']).map((word) =>
    marks.reduce((text, mark) => text.replaceAll(mark, () => UNKNOWN + mark), word),
  );
  return {
    transparent: true,
    uses: reading(values('-a')),
    runs: [[...command, `${UNKNOWN}the input of xargs`]],
    unclear,
  };
}

/** Syntax that a plain POSIX shell reads differently from the parser. */
const BASH_ONLY = /\$['"[]|\[\[|\(\(|&>|\$\{|[?*+@!]\(/;

function shell(dialect: 'bash' | 'posix' | 'other'): Program {
  return (args, input) => {
    const { operands, has, values, unclear } = readArguments(args, 'celnsuvx o: --login --noprofile --norc', {
      stop: true,
    });
    const [first] = operands;
    const option = values('-o').find((each) => !/^(?:pipefail|errexit|nounset|xtrace)$/.test(each));
    const odd = unclear ?? option ?? (first && /^(?:\+|-$)/.test(first) ? first : undefined);

    if (has('-c')) {
      const foreign = dialect === 'other' || (dialect === 'posix' && BASH_ONLY.test(first ?? ''));
      return {
        transparent: true,
        scripts: operands.slice(0, 1),
        unclear: odd || foreign ? (unclear ?? 'This shell may read the script differently.') : undefined,
      };
    }
    if (first !== undefined && !has('-s') && !odd) return { source: first, uses: mentioning(operands) };
    return { scripts: input === undefined ? [] : [input], unclear: 'It runs shell text from its input.' };
  };
}

/** An interpreter, which is opaque when its code is in the line or comes from its input. */
function interpreter(inline: RegExp): Program {
  return (args) => {
    const source = args.find((arg) => !arg.startsWith('-'));
    const asksVersion = args.length === 1 && /^(?:-[vV]|--version|--test)$/.test(args[0] ?? '');
    const leading = args.slice(0, args[0] === '-m' || !args[0]?.startsWith('-') ? 1 : undefined);
    const opaque =
      !asksVersion && (source === undefined || leading.some((arg) => arg === '-' || inline.test(arg)));
    return {
      source,
      uses: mentioning(args),
      opaque: opaque ? 'It runs code that is not a shell line.' : undefined,
    };
  };
}

/** Runs a project's own tools. A rule for the whole line is enough, but the tool's name can still be denied. */
function packageRunner(subcommand?: RegExp): Program {
  return (args) => {
    const at = subcommand ? args.findIndex((arg) => subcommand.test(arg)) : -1;
    if (subcommand && at < 0) return { uses: mentioning(args) };

    const known = 'qy p: --yes --no --no-install --quiet --frozen --package= --with=';
    const { operands, unclear } = readArguments(args.slice(at + 1), known, { stop: true });
    return { runs: [operands], vouches: true, opaque: unclear };
  };
}

function awk(args: string[]): Effect {
  const escapes = args.some(
    (arg) => isUnknown(arg) || /system|getline|ARGV|[|@]|^-[fEil]|^(?=.*print).*>/s.test(arg),
  );
  return {
    uses: mentioning(args),
    opaque: escapes ? 'This awk program could read, write or run more.' : undefined,
  };
}

function launcher(args: string[]): Effect {
  return { uses: mentioning(args), opaque: 'It starts another command in a way that is not analysed.' };
}

function containers(args: string[]): Effect {
  return args.some((arg) => arg === 'run' || arg === 'exec') ? launcher(args) : { uses: mentioning(args) };
}

const LAUNCHERS =
  'at batch bwrap caffeinate chroot chrt crontab csh ed entr ex expect fakeroot fd firejail gdb hyperfine ltrace ' +
  'nsenter nvim osascript parallel perf pkexec powershell pwsh runuser screen script setarch setpriv sg ssh strace ' +
  'su systemd-run taskset tcsh tmux unbuffer unshare valgrind vi vim xvfb-run';

/** Programs that run other programs. */
export const wrappers: Record<string, Program> = {
  ...Object.fromEntries(LAUNCHERS.split(' ').map((name) => [name, launcher])),
  docker: containers,
  podman: containers,
  kubectl: containers,
  env,
  sudo,
  doas: sudo,
  xargs,
  nice: wrapper('# n: --adjustment='),
  ionice: wrapper('t c:n:'),
  stdbuf: wrapper('e:i:o:'),
  time: wrapper('pv f:'),
  timeout: wrapper('v k:s: --signal= --kill-after= --foreground --preserve-status', { transparent: true }, 1),
  exec: wrapper('c'),
  builtin: wrapper('', { transparent: true, inShell: true }),
  nohup: wrapper('', {}),
  setsid: wrapper('cfw', {}),
  busybox: wrapper('', {}),
  toybox: wrapper('', {}),
  command(args) {
    const { operands, has, unclear } = readArguments(args, 'pvV', { stop: true });
    return { transparent: true, inShell: true, runs: has('-v', '-V') ? [] : [operands], unclear };
  },
  flock(args) {
    const { operands, unclear } = readArguments(args, 'nosux E:w:', { stop: true });
    const command = operands.slice(1);
    const started = command[0]?.startsWith('-') ? { scripts: command.slice(1) } : { runs: [command] };
    return { ...started, uses: writing(operands.slice(0, 1)), unclear };
  },
  watch(args) {
    const { operands, unclear } = readArguments(args, 'bcdegt n: --interval=', { stop: true });
    return { scripts: [operands.join(' ')], unclear };
  },
  eval: (args) => ({
    transparent: true,
    inShell: true,
    scripts: [args.slice(args[0] === '--' ? 1 : 0).join(' ')],
  }),
  bash: shell('bash'),
  sh: shell('posix'),
  dash: shell('posix'),
  ash: shell('posix'),
  zsh: shell('other'),
  ksh: shell('other'),
  fish: shell('other'),
  python: interpreter(/^-\w*[ci]/),
  node: interpreter(/^-[epi]|^--(?:eval|print|interactive)|data:/),
  bun: interpreter(/^-[ep]|^--(?:eval|print)|^(?:exec|x)$/),
  deno: interpreter(/^(?:eval|repl)$/),
  perl: interpreter(/^-\w*[eEM]/),
  ruby: interpreter(/^-\w*e/),
  php: interpreter(/^-[raBRE]/),
  lua: interpreter(/^-[ei]/),
  awk,
  gawk: awk,
  mawk: awk,
  npx: packageRunner(),
  bunx: packageRunner(),
  uvx: packageRunner(),
  npm: packageRunner(/^(?:exec|x)$/),
  pnpm: packageRunner(/^(?:exec|dlx)$/),
  yarn: packageRunner(/^(?:exec|dlx)$/),
  bundle: packageRunner(/^exec$/),
  uv: packageRunner(/^run$/),
  poetry: packageRunner(/^run$/),
};
