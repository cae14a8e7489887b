import { z } from 'zod';
import type { Model } from '../core/model.ts';
import { resolveEndpoint } from './endpoint.ts';
import { MessagesReader } from './messages/reader.ts';
import { type AnthropicOptions, messagesBody } from './messages/request.ts';
import { optionsChecker } from './options.ts';
import { PROVIDERS } from './providers.ts';
import {
  type ClientSettings,
  connectByClient,
  connectDirectly,
  dropCustomHeaders,
  type Sdk,
} from './transport/connect.ts';
import type { Connection } from './transport/connection.ts';
import { wireModel } from './wire-model.ts';

export type { AnthropicOptions };

const check = optionsChecker({
  thinking: z.looseObject({ type: z.string(), budget_tokens: z.int().min(1024).optional() }),
  effort: z.enum(['low', 'medium', 'high', 'xhigh', 'max']),
  cacheTtl: z.enum(['5m', '1h']),
});

/** The version in a Claude model's id, also as Bedrock and Vertex write it. NaN for any other id. */
function versionOf(modelId: string): { version: number; current: boolean } {
  const [, family = '', major, minor = 0] =
    /claude-(?:([a-z]+)-)?(\d+)(?:[-.](\d)(?!\d))?/.exec(modelId) ?? [];
  const version = Number(`${major}.${minor}`);
  return { version, current: version >= (/fable|mythos/.test(family) ? 5.1 : 5.5) };
}

async function loadSdk(settings: ClientSettings, readsEnvironment: boolean): Promise<Sdk> {
  const { BaseAnthropic } = await import('@anthropic-ai/sdk/client');
  // The SDK adds the /v1 that people often put in the base URL.
  const client = new BaseAnthropic({ ...settings, baseURL: settings.baseURL.replace(/\/v1$/, '') });

  if (!readsEnvironment) dropCustomHeaders(client);
  return { client, error: (...report) => BaseAnthropic.APIError.generate(...report) };
}

function connector(options: AnthropicOptions): (label: string) => Connection | Promise<Connection> {
  const { client } = options;
  if (client) return (label) => connectByClient(label, client, client.messages, options);

  const endpoint = resolveEndpoint(PROVIDERS.anthropic, options);
  return (label) =>
    connectDirectly(label, endpoint, '/v1/messages', options, (settings) =>
      loadSdk(settings, endpoint.trusted),
    );
}

/** A model on Anthropic's Messages API. */
export function anthropic(modelId: string, options: AnthropicOptions = {}): Model {
  check(modelId, options);
  const { version, current } = versionOf(modelId);
  const { thinking } = options;
  const roomToAnswer = version >= 4 ? 32_000 : 8192;
  const maxTokens = options.maxTokens ?? Math.max(roomToAnswer, (thinking?.budget_tokens ?? 0) + 8192);

  return wireModel(
    {
      provider: 'anthropic',
      id: modelId,
      contextWindow: 200_000,
      nativeOutput: version >= 4.5,
      connect: connector(options),
      wire: {
        forcesTools: !current && thinking?.type !== 'enabled',
        bindsReasoning: current || Number.isNaN(version),
        body: messagesBody(modelId, options, maxTokens),
        reader: (stream) => new MessagesReader(stream),
      },
    },
    options,
  );
}
