/** Variables that change how output looks, or that only a project's own code reads. */
const HARMLESS =
  /^(?:LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|CI|DEBUG|NODE_ENV|RUST_LOG|RUST_BACKTRACE|PYTHONUNBUFFERED|[a-z][a-z\d]*)$/;

/** Variables that decide which program a name means, make programs load code, or are themselves evaluated. */
const STEERING =
  /^(?:PATH|CDPATH|HOME|PWD|OLDPWD|IFS|ENV|SHELL|SHELLOPTS|GLOBIGNORE|EXECIGNORE|POSIXLY_CORRECT|PS\d|PROMPT_COMMAND|S?RANDOM|OPTIND|HISTCMD|SECONDS|EDITOR|VISUAL|\w*PAGER|NODE_OPTIONS|PERL5OPT|RUBYOPT|(?:BASH|LD_|DYLD_|GIT_|SSH_|XDG_|LESS|GREP_|RIPGREP_|TAR_|npm_config_)\w*)$/i;

/** How far setting a variable can change what a command does. */
export function influenceOf(name: string): 'none' | 'some' | 'steers' {
  if (HARMLESS.test(name)) return 'none';
  return STEERING.test(name) || !/^\w+$/.test(name) ? 'steers' : 'some';
}

/** Whether a variable's name suggests that it holds a credential. */
export function holdsCredential(name: string): boolean {
  return /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|DATABASE_URL|_DSN/.test(name);
}
