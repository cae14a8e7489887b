import type { WorkingDirectories } from '../core/permission.ts';
import { below } from './paths.ts';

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
  String.raw`\.(?:git|hg|husky|vscode|idea|agentchart|config/(?:git|fish))`,
  String.raw`\.(?:gitconfig|gitmodules|ripgreprc|mcp\.json)`,
  String.raw`\.(?:profile|bashrc|bash_(?:profile|login|logout|aliases)|zshrc|zshenv|zprofile|zlogin)`,
  String.raw`agentchart\.(?:config\.)?(?:json|ya?ml)`,
]);

/** Whether a path names something that usually holds credentials. */
export function looksSecret(path: string): boolean {
  return SECRET.test(path) || SECRET_EXTENSION.test(path);
}

/** The same for a real file. The names of the directories above the workspace do not count. */
export function isSecret({ root }: WorkingDirectories, path: string): boolean {
  return looksSecret(root === '/' ? path : (below(root, path) ?? path));
}

/** Whether changing a file could replace credentials, or make some other program run code later. */
export function isProtected(within: WorkingDirectories, path: string): boolean {
  const inner = below(within.root, path) ?? path;
  // With a HEAD of its own, Git would take the workspace for a repository and obey a `config` file beside it.
  return isSecret(within, path) || PROTECTED.test(inner) || inner.toUpperCase() === '/HEAD';
}
