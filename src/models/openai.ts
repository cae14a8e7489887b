import { z } from 'zod';
import type { Model } from '../core/model.ts';
import { type Dialect, dialectOf, dialectSchema, type PresetName, PRESETS } from './chat/dialect.ts';
import { ChatReader } from './chat/reader.ts';
import { chatBody } from './chat/request.ts';
import { openaiConnector, type OpenAIOptions, openaiShape } from './openai-common.ts';
import { optionsChecker } from './options.ts';
import { ResponsesReader } from './responses/reader.ts';
import { responsesBody, type ResponsesOptions } from './responses/request.ts';
import { wireModel } from './wire-model.ts';

export type { Dialect, PresetName, ResponsesOptions };

/** The options of `openaiCompatible`. */
export interface CompatibleOptions extends OpenAIOptions {
  /** A known provider, whose URL, key variable and dialect become the defaults. */
  preset?: PresetName;
  /** Changes to what the server is assumed to need. */
  dialect?: Partial<Dialect>;
}

/** The options of a provider's own function, such as `deepseek`. */
export type PresetOptions = Omit<CompatibleOptions, 'preset'>;

const DEFAULT_WINDOW = 128_000;

const checkResponses = optionsChecker({ ...openaiShape, summary: z.enum(['auto', 'concise', 'detailed']) });
const checkCompatible = optionsChecker({
  ...openaiShape,
  preset: z.enum(Object.keys(PRESETS)),
  dialect: dialectSchema,
});

/** A model on OpenAI's Responses API, with nothing stored at OpenAI. */
export function openai(modelId: string, options: ResponsesOptions = {}): Model {
  checkResponses(modelId, options);
  const generation = Number(/^gpt-(\d+)/.exec(modelId)?.[1]);

  return wireModel(
    {
      provider: 'openai',
      id: modelId,
      contextWindow: generation >= 5 && !/chat/.test(modelId) ? 272_000 : DEFAULT_WINDOW,
      nativeOutput: generation >= 4 || /^o\d/.test(modelId),
      connect: openaiConnector('openai', '/responses', options),
      wire: {
        forcesTools: true,
        bindsReasoning: false,
        body: responsesBody(modelId, options, !(generation < 5)),
        reader: (stream) => new ResponsesReader(stream, options.maxTokens),
      },
    },
    options,
  );
}

/** A model on any server that speaks Chat Completions. */
export function openaiCompatible(modelId: string, options: CompatibleOptions = {}): Model {
  checkCompatible(modelId, options);
  const preset = options.preset ? PRESETS[options.preset] : {};
  const dialect = dialectOf(modelId, preset, options.dialect);

  return wireModel(
    {
      provider: options.preset ?? 'openai-compatible',
      id: modelId,
      contextWindow: preset.contextWindow ?? DEFAULT_WINDOW,
      nativeOutput: preset.nativeOutput ?? false,
      connect: openaiConnector(options.preset ?? 'openai', '/chat/completions', options),
      wire: {
        forcesTools: dialect.forcesTools,
        bindsReasoning: false,
        body: chatBody(modelId, { ...options, images: options.images ?? preset.images }, dialect),
        reader: (stream) => new ChatReader(stream),
      },
    },
    options,
  );
}

function presetFunction(preset: PresetName): (modelId: string, options?: PresetOptions) => Model {
  return (modelId, options) => openaiCompatible(modelId, { ...options, preset });
}

/** A model on Alibaba's DashScope, with `DASHSCOPE_API_KEY`. */
export const dashscope = presetFunction('dashscope');

/** A model on DeepSeek's API, with `DEEPSEEK_API_KEY`. */
export const deepseek = presetFunction('deepseek');

/** A model on Google's Gemini API, with `GEMINI_API_KEY` or `GOOGLE_API_KEY`. */
export const gemini = presetFunction('gemini');

/** A model on xAI's API, with `XAI_API_KEY`. */
export const xai = presetFunction('xai');

/** A model on Moonshot's API, with `MOONSHOT_API_KEY`. */
export const moonshot = presetFunction('moonshot');

/** A model on a local Ollama. Set `contextWindow` to the server's: it silently cuts a longer prompt. */
export const ollama = presetFunction('ollama');

/** A model on a local vLLM, started with `--enable-auto-tool-choice` and a `--tool-call-parser`. */
export const vllm = presetFunction('vllm');
