import { describe, expect, it } from 'vitest';
import { ask, assistant, call, failureOf, HELLO, PIXEL, resultOf, sse, user, WIRES } from './harness.ts';

const BROKEN = { ...PIXEL, data: 'YnJva2Vu' };

describe.each(WIRES)('an image that is rejected on the $wire wire', ({ wire, id, create }) => {
  /** A model whose server objects to a request if `objects` says so, and the images that each request held. */
  function modelThat(objects, message = 'Could not process image', modelId = id) {
    const sent = [];
    async function fetch(_url, { body }) {
      sent.push([PIXEL, BROKEN].filter(({ data }) => body.includes(data)));
      if (objects(body)) return Response.json({ error: { message } }, { status: 400 });
      expect(body).toContain('cannot be shown');
      return new Response(sse(HELLO[wire]));
    }
    return { model: create(modelId, { apiKey: 'test-key', fetch }), sent };
  }
  const holdsBroken = (body) => body.includes(BROKEN.data);

  it('becomes a note from then on, and earlier images stay', async () => {
    const { model, sent } = modelThat(holdsBroken);
    const messages = [user(PIXEL), assistant(model, call('call_1')), resultOf(call('call_1'), [BROKEN])];
    await ask(model, { messages });
    await ask(model, { messages: [...messages, assistant(model, 'Hello'), user('More')] });

    expect(sent).toEqual([[PIXEL, BROKEN], [PIXEL], [PIXEL]]);
  });

  it('is found further back in a history that another model answered', async () => {
    const { model, sent } = modelThat(holdsBroken);
    await ask(model, { messages: [user(BROKEN), assistant(undefined, 'A cat'), user('Sure?')] });

    expect(sent).toEqual([[BROKEN], []]);
  });

  it('fails once there are no images left to give up', async () => {
    const { model, sent } = modelThat(() => true);
    const messages = [user(PIXEL), assistant(model, 'A dot'), user(BROKEN)];

    expect((await failureOf(model, { messages })).code).toBe('model_rejected');
    expect(sent).toEqual([[PIXEL, BROKEN], [PIXEL], []]);
  });

  it("is not inferred from the model's name", async () => {
    const { model, sent } = modelThat(() => true, 'Unknown parameter', 'image-reader');
    await failureOf(model, { messages: [user(PIXEL)] });

    expect(sent).toEqual([[PIXEL]]);
  });
});
