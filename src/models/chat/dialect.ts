import { z } from 'zod';
import type { ProviderName } from '../providers.ts';

/** The ways in which Chat Completions servers differ. */
export interface Dialect {
  /**
   * `received` returns a model's reasoning, in the field that it came in, on turns that called tools. `always`
   * puts `reasoning_content` on every assistant turn, even when it is empty.
   */
  replayReasoning: 'received' | 'always' | 'never';
  /** Calls need a Gemini thought signature, so those of other models get the documented stand-in. */
  thoughtSignatures: boolean;
  maxTokensField: 'max_tokens' | 'max_completion_tokens';
  /** `short` is OpenAI's 40 letters, digits, `_` and `-`; `nine` is Mistral's nine letters and digits. */
  callIds: 'short' | 'nine' | 'any';
  /** A user's turn may follow only an assistant's. */
  alternateRoles: boolean;
  /** Whether the server takes a `tool_choice` that forces a call. */
  forcesTools: boolean;
  /** Whether to ask for usage with `stream_options`. */
  streamUsage: boolean;
  /** Whether the server takes `prompt_cache_key`. */
  cacheKey: boolean;
}

/** Checks the `dialect` option. */
export const dialectSchema = z
  .strictObject({
    replayReasoning: z.enum(['received', 'always', 'never']),
    thoughtSignatures: z.boolean(),
    maxTokensField: z.enum(['max_tokens', 'max_completion_tokens']),
    callIds: z.enum(['short', 'nine', 'any']),
    alternateRoles: z.boolean(),
    forcesTools: z.boolean(),
    streamUsage: z.boolean(),
    cacheKey: z.boolean(),
  })
  .partial();

/** A provider that speaks Chat Completions. */
export type PresetName = Exclude<ProviderName, 'anthropic'>;

interface Preset {
  dialect?: Partial<Dialect>;
  contextWindow?: number;
  /** Most servers either ignore a schema or stop calling tools under one. */
  nativeOutput?: true;
  images?: false;
}

/** What sets each provider apart. */
export const PRESETS: Record<PresetName, Preset> = {
  openai: { dialect: { maxTokensField: 'max_completion_tokens', cacheKey: true }, nativeOutput: true },
  dashscope: {},
  deepseek: { dialect: { replayReasoning: 'always' }, images: false },
  gemini: { dialect: { thoughtSignatures: true }, contextWindow: 1_000_000 },
  xai: {},
  moonshot: { dialect: { replayReasoning: 'always', callIds: 'any', cacheKey: true } },
  ollama: { contextWindow: 32_768 },
  vllm: { dialect: { callIds: 'any' }, contextWindow: 32_768 },
};

const USUAL: Dialect = {
  replayReasoning: 'received',
  thoughtSignatures: false,
  maxTokensField: 'max_tokens',
  callIds: 'short',
  alternateRoles: false,
  forcesTools: true,
  streamUsage: true,
  cacheKey: false,
};

/** Some rules come with the model, whoever serves it. */
function familyDialect(modelId: string): Partial<Dialect> {
  if (/(mi[sx]|magis|devs|codes|minis|pix)tral/i.test(modelId))
    return { callIds: 'nine', alternateRoles: true };
  if (/gemma/i.test(modelId)) return { alternateRoles: true };
  if (/kimi/i.test(modelId)) return { callIds: 'any' };
  return /^(gpt-([5-9]|\d\d\b)|o\d)/.test(modelId) ? { maxTokensField: 'max_completion_tokens' } : {};
}

/** The dialect of a model: the usual one, then its preset's, its family's and the user's changes. */
export function dialectOf(modelId: string, preset: Preset, changes: Partial<Dialect> = {}): Dialect {
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  return { ...USUAL, ...preset.dialect, ...familyDialect(modelId), ...Object.fromEntries(given) };
}
