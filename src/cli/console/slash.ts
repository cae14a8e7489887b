import { AgentError } from '../../core/errors.ts';
import { type PermissionMode, permissionModeSchema } from '../../core/permission.ts';
import type { Session } from '../../session/api.ts';
import { describeUsage } from './wording.ts';

const HELP = `/compact       Summarise the conversation so far, to make room
/mode [name]   Show or set what happens to calls that no rule covers
/usage         Tokens used in this session
/help          This list
/exit          Leave. A request that is waiting stays in the store

Typing during a reply steers it. Ctrl+C interrupts it, and Ctrl+D leaves.
Alt+Enter adds a line break, and Up recalls an earlier message.`;

const MODES: Record<PermissionMode, string> = {
  default: 'asks before any change',
  accept_edits: 'edits files in the workspace unasked',
  explore: 'only reads',
  dont_ask: 'denies whatever it would ask about',
  bypass: 'runs everything that no deny rule covers',
};

/** Whether a line is meant for the console. A path such as `/etc/hosts` is not. */
export function isSlashCommand(text: string): boolean {
  return /^\/[a-z]+(\s|$)/i.test(text);
}

/** A mode and what it does. */
export function describeMode(mode: PermissionMode): string {
  return `Mode ${mode}: ${MODES[mode]}.`;
}

async function mode(session: Session, name: string | undefined): Promise<string> {
  if (name === undefined) {
    const { mode: current, grants } = await session.summary();
    const rows = permissionModeSchema.options.map(
      (each) => `${each === current ? '*' : ' '} ${each.padEnd(13)} ${MODES[each]}`,
    );
    return [...rows, ...grants.map((rule) => `Always allowed: ${rule}`)].join('\n');
  }

  const { data: chosen } = permissionModeSchema.safeParse(name.replace('-', '_'));
  if (!chosen) {
    const known = permissionModeSchema.options.join(', ');
    throw new AgentError('invalid_input', `There is no mode "${name}". The modes are ${known}.`);
  }
  await session.setMode(chosen);
  return describeMode(chosen);
}

/** Carries out a slash command, and returns what to tell the person, if anything. */
export async function runSlashCommand(session: Session, text: string): Promise<string | undefined> {
  const [name, argument] = text.toLowerCase().split(/\s+/);
  switch (name) {
    case '/help':
      return HELP;
    case '/mode':
      return mode(session, argument);
    case '/usage':
      return describeUsage((await session.summary()).usage) || 'No usage has been reported yet.';
    case '/compact': {
      const before = await session.summary();
      if (before.position === 0) return 'There is nothing to compact yet.';
      const run = session.submit({ type: 'compact' });
      await run.accepted;
      if (before.pending.length > 0) return 'The conversation will be compacted before the next step.';

      for await (const { type } of run) if (type === 'compaction') return undefined;
      return 'There is nothing to compact yet.';
    }
    default:
      throw new AgentError('invalid_input', `There is no command ${name}. /help lists them.`);
  }
}
