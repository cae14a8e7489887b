import { AgentError } from '../core/errors.ts';
import type { ModelOptions } from './options.ts';
import type { Provider } from './providers.ts';

/** Where requests go, and with which key. */
export interface Endpoint {
  url: URL;
  apiKey: string | undefined;
  /** The host is the provider's, or the one in its URL variable, so its environment settings may go there. */
  trusted: boolean;
  /** The host is known to need a key, and there is none. */
  lacksKey: boolean;
  /** What to tell someone whose key is missing or refused. */
  keyAdvice: string;
}

function readVariable(name: string): string | undefined {
  return globalThis.process?.env[name]?.trim() || undefined;
}

/** The text is never quoted in an error, since a URL can hold a secret. */
function parseURL(text: string, source: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new AgentError('invalid_config', `${source} must be a URL that starts with http:// or https://`);
  }
  if (url.username || url.password) {
    throw new AgentError('invalid_config', `${source} must not hold a password: use apiKey or headers`);
  }
  return url;
}

function originOf(text: string | undefined): string | undefined {
  return text && URL.canParse(text) ? new URL(text).origin : undefined;
}

/** Combines the options with the provider's environment variables. */
export function resolveEndpoint(provider: Provider, options: ModelOptions): Endpoint {
  const variableURL = readVariable(provider.urlVariable);
  const url =
    options.baseURL === undefined
      ? parseURL(variableURL ?? provider.baseURL, provider.urlVariable)
      : parseURL(options.baseURL, 'baseURL');

  const official = [originOf(provider.baseURL), ...(provider.otherOrigins ?? [])].includes(url.origin);
  const trusted = official || url.origin === originOf(variableURL);

  const givenKey = options.apiKey?.trim();
  const variable = provider.keyVariables.find(readVariable);
  const usesVariable = givenKey === undefined && trusted && variable !== undefined;
  const apiKey = (usesVariable ? readVariable(variable) : givenKey) || undefined;
  const source = usesVariable ? variable : 'apiKey';
  if (apiKey && !/^[\x20-\x7e]+$/.test(apiKey)) {
    throw new AgentError('invalid_config', `${source} holds a line break or a character that is not ASCII`);
  }

  const authorized = Object.keys(options.headers ?? {}).some((name) => /authorization|key/i.test(name));
  const lacksKey = official && !provider.local && !apiKey && !authorized;

  let keyAdvice = `Check ${source}.`;
  if (!apiKey && trusted) keyAdvice = `Set ${provider.keyVariables[0]} or pass apiKey.`;
  else if (!apiKey) keyAdvice = `No key was sent: pass apiKey, or put this URL in ${provider.urlVariable}.`;

  return { url, apiKey, trusted, lacksKey, keyAdvice };
}
