import { below, underAnyName, type PlacedPath } from './paths.ts';

function anySegment(names: readonly string[]): RegExp {
  return new RegExp(`/(?:${names.join('|')})(?:/|$)`, 'i');
}

const SECRET = anySegment([
  // Only as a file, because a directory of this name is a Python environment.
  String.raw`\.env(?![^/]*\.(?:example|sample|template|dist)$)(?:[._-][^/]*)?$`,
  String.raw`\.(?:envrc|dev\.vars|netrc|npmrc|pypirc|pgpass|git-credentials|htpasswd|vault-token)`,
  String.raw`\.(?:ssh|gnupg|aws|azure|kube|password-store|docker/config\.json|config/(?:gh|gcloud))`,
  String.raw`\.(?:bash|zsh)_history`,
  'id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?',
  String.raw`credentials\.(?:json|toml)`,
  'proc/.*environ',
  'etc/g?shadow',
]);
const SECRET_EXTENSION = /\.(?:pem|key|p12|pfx|jks|keystore|tfstate)$/i;

const PROTECTED = anySegment([
  String.raw`\.(?:git|hg|husky|vscode|idea|agentchart|config/(?:git|fish|agentchart)|local/state/agentchart)`,
  String.raw`\.(?:gitconfig|gitmodules|ripgreprc|mcp\.json)`,
  String.raw`\.(?:profile|bashrc|bash_(?:profile|login|logout|aliases)|zshrc|zshenv|zprofile|zlogin)`,
  // With a HEAD of its own, Git takes the workspace for a repository and obeys a `config` file beside it.
  '(?<=^/)HEAD$',
]);

/** The command's settings, consent and sessions, wherever the environment puts their folder. */
const OWN = anySegment([String.raw`\.?agentchart/(?:config\.json|consent|origins|sessions\.db(?:-\w+)?)`]);

/** Whether a path names something that usually holds credentials. */
export function looksSecret(path: string): boolean {
  return SECRET.test(path) || SECRET_EXTENSION.test(path);
}

/** The same for a file at or beneath a subject. The names of the directories above the workspace do not count. */
export function isSecret(subject: PlacedPath, path: string): boolean {
  return underAnyName(subject, path, (name) => looksSecret(inner(subject, name)));
}

/** Whether changing a file could replace credentials, or make some other program run code later. */
export function isProtected(subject: PlacedPath, path: string): boolean {
  return (
    isSecret(subject, path) ||
    underAnyName(subject, path, (name) => OWN.test(name) || PROTECTED.test(inner(subject, name)))
  );
}

function inner({ within }: PlacedPath, path: string): string {
  return below(within.root, path) ?? path;
}
