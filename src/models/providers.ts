/** What is known about a provider without loading its SDK. */
export interface Provider {
  /** Environment variables that hold its key, in order of preference. */
  keyVariables: readonly string[];
  /** The environment variable that replaces `baseURL`. */
  urlVariable: string;
  baseURL: string;
  /** Its other origins, such as regions, to which its key may also go. */
  otherOrigins?: readonly string[];
  /** Absent for a server that runs whichever model its owner loaded. */
  defaultModel?: string;
  /** It runs on the user's own machine, and needs no key. */
  local?: true;
}

const table = {
  anthropic: {
    keyVariables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
    urlVariable: 'ANTHROPIC_BASE_URL',
    baseURL: 'https://api.anthropic.com',
    defaultModel: 'claude-sonnet-5-6',
  },
  openai: {
    keyVariables: ['OPENAI_API_KEY'],
    urlVariable: 'OPENAI_BASE_URL',
    baseURL: 'https://api.openai.com/v1',
    defaultModel: 'gpt-6.2-sol',
  },
  gemini: {
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    urlVariable: 'GEMINI_BASE_URL',
    baseURL: 'https://generativelanguage.googleapis.com/v1beta/openai',
    defaultModel: 'gemini-flash-latest',
  },
  deepseek: {
    keyVariables: ['DEEPSEEK_API_KEY'],
    urlVariable: 'DEEPSEEK_BASE_URL',
    baseURL: 'https://api.deepseek.com/v1',
    defaultModel: 'deepseek-v4-pro',
  },
  dashscope: {
    keyVariables: ['DASHSCOPE_API_KEY'],
    urlVariable: 'DASHSCOPE_BASE_URL',
    baseURL: 'https://dashscope.aliyuncs.com/compatible-mode/v1',
    otherOrigins: ['https://dashscope-intl.aliyuncs.com', 'https://dashscope-us.aliyuncs.com'],
    defaultModel: 'qwen-plus',
  },
  xai: {
    keyVariables: ['XAI_API_KEY'],
    urlVariable: 'XAI_BASE_URL',
    baseURL: 'https://api.x.ai/v1',
    defaultModel: 'grok-4.3',
  },
  moonshot: {
    keyVariables: ['MOONSHOT_API_KEY'],
    urlVariable: 'MOONSHOT_BASE_URL',
    baseURL: 'https://api.moonshot.ai/v1',
    otherOrigins: ['https://api.moonshot.cn'],
    defaultModel: 'kimi-k2.6',
  },
  ollama: {
    keyVariables: ['OLLAMA_API_KEY'],
    urlVariable: 'OLLAMA_BASE_URL',
    baseURL: 'http://127.0.0.1:11434/v1',
    otherOrigins: ['http://localhost:11434', 'https://ollama.com'],
    local: true,
  },
  vllm: {
    keyVariables: ['VLLM_API_KEY'],
    urlVariable: 'VLLM_BASE_URL',
    baseURL: 'http://127.0.0.1:8000/v1',
    otherOrigins: ['http://localhost:8000'],
    local: true,
  },
} satisfies Record<string, Provider>;

/** A provider with built-in settings. */
export type ProviderName = keyof typeof table;

/** The providers with built-in settings, in the order in which to look for their keys. */
export const PROVIDERS: Readonly<Record<ProviderName, Provider>> = table;
