import { createHash } from 'node:crypto';

/** PostgreSQL refuses a payload of 8,000 bytes. This leaves room for the header. */
const room = new Uint8Array(7950);
const encoder = new TextEncoder();

/** A session's own channel, so that a process hears only what it watches. Names hold at most 63 bytes. */
export function channelOf(schema: string, sessionId: string): string {
  const hash = createHash('sha256').update(JSON.stringify([schema, sessionId]));
  return `agentchart_${hash.digest('hex').slice(0, 32)}`;
}

/**
 * Cuts text into payloads, each headed by how many more follow. Sent in one transaction they arrive together
 * and in order, and the header keeps PostgreSQL from folding equal ones into one.
 */
export function toPayloads(text: string): string[] {
  const pieces: string[] = [];
  for (let rest = text; rest !== '';) {
    const { read } = encoder.encodeInto(rest.slice(0, room.length + 1), room);
    pieces.push(rest.slice(0, read));
    rest = rest.slice(read);
  }
  return pieces.map((piece, index) => `${pieces.length - 1 - index} ${piece}`);
}

/** Reverses `toPayloads`: give it each payload, and it returns the text with the last. */
export function payloadJoiner(): (payload: string) => string | undefined {
  const pieces: string[] = [];
  return (payload) => {
    pieces.push(payload.slice(payload.indexOf(' ') + 1));
    return payload.startsWith('0 ') ? pieces.splice(0).join('') : undefined;
  };
}
