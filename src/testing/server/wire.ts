import type { z } from 'zod';
import { parseOrThrow } from '../../core/errors.ts';
import type { FinishReason, ModelRequest } from '../../core/model.ts';
import type { Usage } from '../../core/usage.ts';

/** OpenAI Chat Completions, OpenAI Responses or Anthropic Messages. */
export type WireName = 'chat' | 'responses' | 'anthropic';

/** A turn of a script with every blank filled in. */
export interface Reply {
  /** Unique to the response. Item ids are made from it. */
  key: string;
  reasoning: string | undefined;
  text: string;
  calls: { id: string; name: string; arguments: string }[];
  finish: FinishReason;
  usage: Record<keyof Usage, number>;
}

/** A response as server-sent events. A client that has not seen `end` has not seen a whole response. */
export interface Frames {
  content: string[];
  end: string[];
}

/** A request that has passed its wire's own checks. */
export interface Exchange {
  request: Omit<ModelRequest, 'prefix'>;
  encode(reply: Reply): Frames;
}

/** One provider's format. */
export interface Wire {
  name: WireName;
  /** How the request's path ends. */
  path: string;
  callIdPrefix: string;
  callIdPattern: RegExp;
  toolNamePattern: RegExp;
  keepAlive: string;
  /** Throws for a request that the provider would refuse. */
  decode(body: unknown): Exchange;
  overflow(tokens: number, contextWindow: number): Rejection;
  errorBody(error: Rejection): object;
  errorFrame(message: string): string;
}

/** An HTTP error, before a wire has put it in its own form. */
export class Rejection extends Error {
  readonly status: number;
  readonly code: string | undefined;

  constructor(message: string, status = 400, code?: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** Checks the shape of a request's body. */
export function parseBody<T>(schema: z.ZodType<T>, body: unknown): T {
  return parseOrThrow(schema, body, 'invalid_input', 'Invalid request');
}

/** An event without a name. */
export function dataFrame(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

/** An event that is named after its `type`. */
export function eventFrame(type: string, fields: object = {}): string {
  return `event: ${type}\n${dataFrame({ type, ...fields })}`;
}
