import { AgentError } from '../core/errors.ts';
import type { Model } from '../core/model.ts';
import { resolveEndpoint } from '../models/endpoint.ts';
import type { ModelOptions } from '../models/options.ts';
import { type ProviderName, PROVIDERS } from '../models/providers.ts';
import type { Config } from './config/schema.ts';

/** The key for a server that is named with a base URL. A provider's own key goes only to that provider. */
const KEY_VARIABLE = 'AGENTCHART_API_KEY';
const COMPATIBLE = 'openai-compatible';

const NAMES = Object.keys(PROVIDERS).filter(isProvider);

/** How to get a model, in a sentence. */
export const MODEL_ADVICE =
  'Set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, or pass --model provider/id (for a local server, with --base-url).';

function isProvider(name: string): name is ProviderName {
  return Object.hasOwn(PROVIDERS, name);
}

function misconfigured(message: string): never {
  throw new AgentError('invalid_config', message);
}

/** The adapters name their options, where a person at a command line has flags and variables. */
function reworded(error: unknown): never {
  if (error instanceof AgentError) {
    error.message = error.message
      .replace(/ or pass apiKey|: use apiKey or headers/, '')
      .replace('pass apiKey', `set ${KEY_VARIABLE}`)
      .replace(/\bapiKey\b/, KEY_VARIABLE)
      .replace(/\bbaseURL\b/, '--base-url');
  }
  throw error;
}

function parseName(
  name: string,
  hasURL: boolean,
): { provider: ProviderName | typeof COMPATIBLE; id: string } {
  const [first = '', ...rest] = name.trim().split('/');
  const provider = first.toLowerCase();
  const id = rest.join('/');
  if (isProvider(provider)) {
    const chosen = id || PROVIDERS[provider].defaultModel;
    return { provider, id: chosen ?? misconfigured(`Name the model too: --model ${provider}/ID`) };
  }

  if (hasURL) return { provider: COMPATIBLE, id: provider === COMPATIBLE ? id : name };
  if (provider === COMPATIBLE) misconfigured(`A model of ${COMPATIBLE} needs --base-url`);
  return misconfigured(`"${name}" names no provider. Write provider/id, with one of ${NAMES.join(', ')}.`);
}

async function adapterFor(name: string, options: ModelOptions<never>): Promise<Model> {
  const { provider, id } = parseName(name, options.baseURL !== undefined);
  const { lacksKey, keyAdvice } = resolveEndpoint(
    PROVIDERS[provider === COMPATIBLE ? 'openai' : provider],
    options,
  );
  if (lacksKey) misconfigured(`There is no key for ${provider}/${id}. ${keyAdvice}`);

  if (provider === 'anthropic') return (await import('../models/anthropic.ts')).anthropic(id, options);
  const { openai, openaiCompatible } = await import('../models/openai.ts');
  if (provider === 'openai') return openai(id, options);
  return openaiCompatible(id, { ...options, preset: provider === COMPATIBLE ? undefined : provider });
}

/** The model that the settings name, or else that of the first provider whose key is in the environment. */
export function modelNameOf({ model, baseUrl }: Config): string | undefined {
  if (model !== undefined) return model;
  if (baseUrl !== undefined)
    misconfigured('--base-url needs --model, to say which model that server should run');

  return NAMES.find((name) => {
    const { defaultModel, keyVariables } = PROVIDERS[name];
    return defaultModel && keyVariables.some((variable) => process.env[variable]?.trim());
  });
}

/** The model for `provider/id`. With a base URL, a name without a known provider is a Chat Completions model. */
export async function createModel(name: string, { baseUrl, contextWindow }: Config = {}): Promise<Model> {
  const apiKey = (baseUrl && process.env[KEY_VARIABLE]) || undefined;
  const model = await adapterFor(name, { baseURL: baseUrl, contextWindow, apiKey }).catch(reworded);
  return { ...model, generate: (request, options) => model.generate(request, options).catch(reworded) };
}
