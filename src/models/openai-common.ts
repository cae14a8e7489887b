import type { OpenAI } from 'openai/client';
import { z } from 'zod';
import { digest } from '../core/text.ts';
import { resolveEndpoint } from './endpoint.ts';
import type { ModelOptions } from './options.ts';
import { PROVIDERS, type ProviderName } from './providers.ts';
import {
  type ClientSettings,
  connectByClient,
  connectDirectly,
  dropCustomHeaders,
  type Sdk,
  type StreamingResource,
} from './transport/connect.ts';
import type { Connection } from './transport/connection.ts';

/** An `OpenAI` or `AzureOpenAI` client, described by its shape so that any installed version fits. */
export interface OpenAIClient {
  baseURL: string;
  responses: StreamingResource;
  chat: { completions: StreamingResource };
}

/** What both of OpenAI's wires take. */
export interface OpenAIOptions extends ModelOptions<OpenAIClient> {
  /** Reasoning models reject it. */
  temperature?: number;
  /** How hard to reason, such as `low` or `high`. The values depend on the model. */
  effort?: string;
}

/** Checks what `OpenAIOptions` adds. */
export const openaiShape = { temperature: z.number().min(0).max(2), effort: z.string().min(1) };

/** The `prompt_cache_key` of a conversation. It is a digest, since a session's id may name a person. */
export function cacheKeyOf(key: string | undefined, { cache }: ModelOptions): string | undefined {
  return key && cache !== false ? `agentchart-${digest(key)}` : undefined;
}

async function loadSdk(settings: ClientSettings, readsEnvironment: boolean): Promise<Sdk> {
  const sdk: { OpenAI: typeof OpenAI } = await import('openai/client');
  const withheld = readsEnvironment ? {} : { organization: null, project: null };
  const client = new sdk.OpenAI({ ...settings, ...withheld, adminAPIKey: null });

  if (!readsEnvironment) dropCustomHeaders(client);
  return { client, error: (...report) => sdk.OpenAI.APIError.generate(...report) };
}

/** Checks where a model's requests will go, and returns the function that connects there. */
export function openaiConnector(
  provider: ProviderName,
  path: '/responses' | '/chat/completions',
  options: OpenAIOptions,
): (label: string) => Connection | Promise<Connection> {
  const { client } = options;
  if (client) {
    const resource = path === '/responses' ? client.responses : client.chat?.completions;
    return (label) => connectByClient(label, client, resource, options);
  }

  const endpoint = resolveEndpoint(PROVIDERS[provider], options);
  const readsEnvironment = provider === 'openai' && endpoint.trusted;
  return (label) =>
    connectDirectly(label, endpoint, path, options, (settings) => loadSdk(settings, readsEnvironment));
}
