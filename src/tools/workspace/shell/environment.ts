/** Model providers name their keys in these ways. */
const MODEL_KEY =
  /API_?KEY$|^(ANTHROPIC|OPENAI|AZURE_OPENAI|CLAUDE|AGENTCHART|HF|HUGGING_?FACE|REPLICATE)_.*(KEY|TOKEN|SECRET|HEADERS)|^AWS_BEARER_TOKEN_BEDROCK$/i;

/** Nobody is there to answer a prompt. CDPATH would send `cd` to a place that permissions did not judge. */
const DEFAULTS = { PAGER: 'cat', GIT_PAGER: 'cat', GIT_TERMINAL_PROMPT: '0', CDPATH: undefined };

/** This process's environment without model keys, then `overrides`, where `undefined` removes a variable. */
export function commandEnvironment(
  overrides: Record<string, string | undefined> = {},
): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => !MODEL_KEY.test(name));
  const merged = Object.entries({ ...Object.fromEntries(inherited), ...DEFAULTS, ...overrides });
  return Object.fromEntries(merged.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])));
}
