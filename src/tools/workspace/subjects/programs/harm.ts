/** Programs that can do damage: always, or when their arguments, joined by spaces, match. */
const HARMS: [program: RegExp, args: RegExp | undefined, harm: string][] = [
  [/^rm$/, / (?:-[a-zA-Z]*[rR]|--r)/, 'It deletes whole directories for good.'],
  [/^rm$/, / (?:\.\/)?\* /, 'It deletes every file in the directory.'],
  [/^find$/, / -delete /, 'It deletes every file that it finds.'],
  [/^shred$/, undefined, 'It destroys files beyond recovery.'],
  [/^(?:sudo|doas|su|pkexec)$/, undefined, "It runs with another user's rights."],
  [/^(?:dd|mkfs(?:\..+)?|fdisk|parted|wipefs)$/, undefined, 'It can overwrite a disk.'],
  [/^(?:shutdown|reboot|halt|poweroff)$/, undefined, 'It stops the machine.'],
  [/^chmod$/, / (?:0?777|[ugo]*[ao][ugo]*\+[rx]*w[rx]*|[ugoa]*\+s) /, 'It opens files to every user.'],
  [/^ch(?:own|grp)$/, / (?:-[a-z]*R|--rec)/, 'It changes the owner of a whole directory.'],
  [/^kill$/, / (?:-9|-?(?:SIG)?KILL) /, 'It ends a process without letting it clean up.'],
  [/^(?:pkill|killall)$/, undefined, 'It ends every process that matches a name.'],
  [/^(?:npm|pnpm|yarn|cargo)$/, /^ publish /, 'It publishes a package, which cannot be undone.'],
];

const GIT_HARMS: Record<string, [args: RegExp, harm: string]> = {
  push: [
    / (?:-[a-z]*[fd]|--(?:force|delete|mirror)|[+:]\S)/,
    'It can overwrite or delete history on the remote.',
  ],
  reset: [/ --hard /, 'It discards uncommitted changes.'],
  checkout: [/ (?:-f|--force|--|\.) /, 'It discards uncommitted changes.'],
  restore: [/^(?!.* --staged )| --worktree /, 'It discards uncommitted changes.'],
  clean: [/ (?:-[a-zA-Z]*f|--force)/, 'It deletes untracked files for good.'],
  branch: [/ -[a-z]*D/, 'It deletes a branch even if it is not merged.'],
  stash: [/ (?:drop|clear) /, 'It discards stashed changes.'],
};

/** The damage that a command can do, if it is one of the well-known ways to lose something. */
export function harmOf(program: string, args: readonly string[]): string | undefined {
  const line = ` ${args.join(' ')} `;
  if (program !== 'git') {
    return HARMS.find(([name, pattern]) => name.test(program) && (pattern?.test(line) ?? true))?.[2];
  }

  const subcommand = args.find(
    (arg, index) => !arg.startsWith('-') && !/^-[cC]$/.test(args[index - 1] ?? ''),
  );
  const [, [pattern, harm] = []] = Object.entries(GIT_HARMS).find(([name]) => name === subcommand) ?? [];
  return pattern?.test(line) ? harm : undefined;
}
