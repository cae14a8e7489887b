import { expect, it } from 'vitest';
import { describeContent } from '../../src/core/messages.ts';
import { toResult } from '../../src/mcp/result.ts';

const text = (value) => ({ type: 'text', text: value });
const shown = (result) => describeContent(toResult(result).content);
const png = { type: 'image', mimeType: 'image/png', data: 'AAAA' };

it.each([
  [{ type: 'audio', mimeType: 'audio/wav', data: 'AAAA' }, '[audio/wav, 3 bytes, cannot be shown]'],
  [{ ...png, mimeType: 'image/tiff' }, '[image/tiff, 3 bytes, cannot be shown]'],
  [{ ...png, data: '' }, '[image/png, 0 bytes, cannot be shown]'],
  [{ ...png, mimeType: 'IMAGE/JPG' }, '[image/jpeg]'],
  [{ ...png, mimeType: 'image/svg+xml', data: btoa('<svg/>') }, '<svg/>'],
  [{ type: 'resource', resource: { uri: 'a:b', text: 'body' } }, '[Resource a:b]\nbody'],
  [
    { type: 'resource', resource: { uri: 'a:b', mimeType: 'image/png', blob: 'AAAA' } },
    '[Resource a:b]\n[image/png]',
  ],
  [{ type: 'resource_link', uri: 'a:b', name: 'B' }, '[Resource a:b] - B'],
  [{ type: 'hologram' }, '{"type":"hologram"}'],
])('shows %j', (block, expected) => {
  expect(shown({ content: [block] })).toBe(expected);
});

it('replaces an image that providers would refuse for its size', () => {
  expect(shown({ content: [{ ...png, data: 'A'.repeat(6e6) }] })).toContain('cannot be shown');
});

it.each([
  [[], { a: 1 }, '{"a":1}'],
  [[text('Found one')], { ids: [7] }, 'Found one\n{"ids":[7]}'],
  [[text('{"b": 2, "a": 1}')], { a: 1, b: 2 }, '{"b": 2, "a": 1}'],
  [[text('hello')], { result: 'hello' }, 'hello'],
  [[text('1'), text('2')], { result: [1, 2] }, '1\n2'],
  [[png], { content: [png] }, '[image/png]'],
])('adds structured content to %j only if it says more: %j', (content, structuredContent, expected) => {
  expect(shown({ content, structuredContent })).toBe(expected);
});

it('refuses a result that nests without end', () => {
  const structuredContent = JSON.parse('['.repeat(5000) + ']'.repeat(5000));
  expect(() => toResult({ structuredContent })).toThrow('nests too deeply');
});
