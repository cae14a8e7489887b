import { z } from 'zod';
import { canonicalJson, isRecord, nestsTooDeeply } from '../core/json.ts';
import { type ContentBlock, IMAGE_TYPES, type TextBlock } from '../core/messages.ts';
import type { ToolResult } from '../core/tool.ts';
import { toolResult } from '../core/tool-result.ts';

const MAX_IMAGE_BASE64 = 5 * 2 ** 20;
const TEXT_TYPE = /^text\/|[/+](json|xml|yaml)$/;

const note = z.string().nullish();
const blockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.enum(['image', 'audio']), data: z.string(), mimeType: z.string() }),
  z.object({ type: z.literal('resource_link'), uri: z.string(), name: note, description: note }),
  z.object({
    type: z.literal('resource'),
    resource: z.object({ uri: z.string(), mimeType: note, text: note, blob: note }),
  }),
]);

function text(value: string): TextBlock {
  return { type: 'text', text: value };
}

function fromBinary(base64: string, mimeType: string): ContentBlock {
  const mediaType = mimeType.replace(/;.*/s, '').trim().toLowerCase().replace('image/jpg', 'image/jpeg');
  const bytes = Buffer.from(base64, 'base64');
  if (TEXT_TYPE.test(mediaType)) return text(bytes.toString());

  const shown = IMAGE_TYPES.has(mediaType) && bytes.length > 0 && base64.length <= MAX_IMAGE_BASE64;
  if (shown) return { type: 'image', mediaType, data: bytes.toString('base64') };
  return text(`[${mediaType}, ${bytes.length} bytes, cannot be shown]`);
}

function toBlocks(raw: unknown): ContentBlock[] {
  const { data: block } = blockSchema.safeParse(raw);
  switch (block?.type) {
    case undefined:
      return [text(JSON.stringify(raw))];
    case 'text':
      return block.text === '' ? [] : [text(block.text)];
    case 'image':
    case 'audio':
      return [fromBinary(block.data, block.mimeType)];
    case 'resource_link':
      return [text([`[Resource ${block.uri}]`, block.name, block.description].filter(Boolean).join(' - '))];
    case 'resource': {
      const { uri, mimeType, text: body, blob } = block.resource;
      const inner = blob ? fromBinary(blob, mimeType ?? 'application/octet-stream') : text(body ?? '');
      const label = `[Resource ${uri}]`;
      return inner.type === 'text' ? [text(`${label}\n${inner.text}`)] : [text(label), inner];
    }
  }
}

function parsedOrSame(value: string): unknown {
  try {
    const parsed: unknown = JSON.parse(value);
    return nestsTooDeeply(parsed) ? value : parsed;
  } catch {
    return value;
  }
}

/** Most servers send the same data both ways, whole or under a key. The model should pay for it once. */
function repeats(structured: unknown, raw: unknown[], blocks: ContentBlock[]): boolean {
  const texts = blocks.flatMap((block) => (block.type === 'text' ? [block.text] : []));
  const values = isRecord(structured) ? Object.values(structured) : [structured];
  const verbatim = new Set<unknown>(texts);
  if (values.every((value) => verbatim.has(value))) return true;

  const parsed = texts.map(parsedOrSame);
  const said = new Set([...parsed, parsed, texts, raw].map(canonicalJson));
  return said.has(canonicalJson(structured)) || values.every((value) => said.has(canonicalJson(value)));
}

/** A server's result as a tool result. Whatever a model cannot take becomes a line that says what it was. */
export function toResult(result: unknown): ToolResult {
  if (!isRecord(result) || nestsTooDeeply(result)) throw new Error('its result nests too deeply');

  const raw: unknown[] = [result.content ?? []].flat();
  const blocks = raw.flatMap(toBlocks);
  const structured = result.structuredContent;
  if (structured != null && (blocks.length === 0 || !repeats(structured, raw, blocks))) {
    blocks.push(text(JSON.stringify(structured)));
  }
  return toolResult(blocks, result.isError === true ? { isError: true } : {});
}
