import Anthropic from '@anthropic-ai/sdk';
import OpenAI, { AzureOpenAI } from 'openai';
import { anthropic } from '../../src/models/anthropic.ts';
import { openai, openaiCompatible } from '../../src/models/openai.ts';

openai('model', { client: new OpenAI(), fetch });
openaiCompatible('model', { client: new AzureOpenAI() });
anthropic('model', { client: new Anthropic() });

// @ts-expect-error The client must be of the adapter's SDK.
anthropic('model', { client: new OpenAI() });
// @ts-expect-error This wire has no sampling parameters.
anthropic('model', { temperature: 0 });
