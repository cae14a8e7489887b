import { type ErrorCode, messageOf, ModelError } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';

/** Who was called, for the wording of errors. */
export interface Callee {
  /** Such as `openai/gpt-6.2-sol`. */
  label: string;
  /** Without its query. */
  address: string;
  keyAdvice: string;
  /** Never shown, even if the server repeats them. */
  secrets: readonly string[];
}

/** An error that a server reported, as a response or as an event in a stream. */
export interface Report {
  status?: number;
  /** Parsed JSON, or else the text. */
  body: unknown;
  headers?: Headers;
  cause?: unknown;
}

/** Thrown by a stream's reader for an error event. */
export class ReportedError extends Error {
  readonly body: unknown;

  constructor(body: unknown) {
    super('The server reported an error');
    this.body = body;
  }
}

const MAX_DETAIL = 400;

const QUOTA =
  /insufficient[_ ](quota|balance|credit)|spend_limit|billing_(error|hard_limit|not_active)|credit balance|arrearage|exceeded_current_quota/i;
const OVERFLOW =
  /context[_ ](length|window|size)|(prompt|input) (is )?too long|maximum prompt length|exceeded model token limit|input token count.*exceeds|range of input length|reduce the length of the messages|request_too_large|request_json_values_limit/i;
const BAD_KEY =
  /authentication|permission_error|(invalid|incorrect)[_ ]api[_ ]key|api key not valid|valid api key/i;
const THROTTLED = /rate[_ ]limit|too_many_requests|resource_exhausted/i;
const INVALID = /invalid_|not_found|policy|content_filter|image|residency/i;

/** Text with every secret taken out. */
export function redact(text: string, secrets: readonly string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}

/** A `ModelError` that is one printable line, names the model and holds no secret. */
export function failure(
  callee: Callee,
  code: ErrorCode,
  message: string,
  options?: ErrorOptions & { retryAfterMs?: number },
): ModelError {
  const line = redact(message, callee.secrets).replace(/[\s\p{Cc}]+/gu, ' ');
  return new ModelError(code, `${callee.label}: ${line.trim()}`, options);
}

/** Parsed JSON, or the text itself if it is not JSON. */
export function parseBody(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Servers nest an error in several ways: Gemini in an array, vLLM not at all, Ollama as a string. */
function explanationOf(body: unknown): { message: string; labels: string; status?: number } {
  const outer: unknown = Array.isArray(body) ? body[0] : body;
  const error = isRecord(outer) ? (outer.error ?? outer) : outer;
  if (!isRecord(error)) return { message: typeof error === 'string' ? error : '', labels: '' };

  const message = error.message ?? error.detail ?? error;
  const labels = [error.type, error.code, error.status, isRecord(error.details) && error.details.error_code];
  return {
    message: typeof message === 'string' ? message : JSON.stringify(message),
    labels: labels.filter((label) => typeof label === 'string').join(' '),
    status: typeof error.code === 'number' && error.code >= 400 && error.code < 600 ? error.code : undefined,
  };
}

function codeOf(status: number | undefined, words: string, labels: string): ErrorCode {
  if (status === 402 || QUOTA.test(words)) return 'quota';
  if (status === 401 || status === 403 || status === 407) return 'authentication';
  if (status === 429 || THROTTLED.test(labels)) return 'rate_limit';
  if (status === 413 || OVERFLOW.test(words)) return 'context_overflow';
  if (status === 408 || status === 409 || (status !== undefined && status >= 500)) return 'model_unavailable';
  if (BAD_KEY.test(words)) return 'authentication';
  return status !== undefined || INVALID.test(labels) ? 'model_rejected' : 'model_unavailable';
}

/** A server can overrule its status with `x-should-retry`, which both SDKs obey. */
function overruled(code: ErrorCode, headers: Headers | undefined): ErrorCode {
  const verdict = headers?.get('x-should-retry');
  if (verdict === 'true' && code === 'model_rejected') return 'model_unavailable';
  if (verdict === 'false' && (code === 'rate_limit' || code === 'model_unavailable')) return 'model_rejected';
  return code;
}

function retryAfterOf(headers: Headers | undefined): number | undefined {
  const value = headers?.get('retry-after') ?? '';
  const waits = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    /^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now(),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait));
}

function addressAdvice({ address }: Callee): string {
  return /\/v\d/.test(address) ? 'Check baseURL.' : 'Check baseURL: it usually ends in /v1.';
}

/** The error for something that the server reported, with the code that decides whether to retry. */
export function reportedFailure(callee: Callee, { status, body, headers, cause }: Report): ModelError {
  const { message, labels, status: innerStatus } = explanationOf(body);
  const options = { cause, retryAfterMs: retryAfterOf(headers) };

  if (typeof body === 'string' && /^\s*</.test(body)) {
    const title = /<title[^<>]{0,99}>([^<]{1,120})</i.exec(redact(body, callee.secrets))?.[1];
    const code = status === 413 ? 'context_overflow' : codeOf(status ?? 400, '', '');
    const advice =
      code === 'model_rejected' ? addressAdvice(callee) : 'A proxy or gateway may be in the way.';
    const page = `a web page (HTTP ${status ?? 200}${title ? `, "${title.trim()}"` : ''})`;
    return failure(callee, code, `${callee.address} answered with ${page}, not a model. ${advice}`, options);
  }

  const detail = redact(message, callee.secrets).trim().slice(0, MAX_DETAIL).toWellFormed();
  const code = overruled(codeOf(status ?? innerStatus, `${labels} ${detail}`, labels), headers);
  const said = `${detail.replace(/\.$/, '') || 'No reason given'}${status ? ` (HTTP ${status})` : ''}.`;

  let advice = '';
  if (code === 'authentication') advice = callee.keyAdvice;
  else if (status === 404 && /model|deployment/i.test(`${labels} ${detail}`))
    advice = "Check the model's id.";
  else if (status === 404 || status === 405)
    advice = `Nothing answers at ${callee.address}. ${addressAdvice(callee)}`;

  return failure(callee, code, `${said} ${advice}`, options);
}

/** The innermost cause of a network error: `fetch` and the SDKs wrap it in vaguer ones. */
function rootCause(error: unknown, room = 8): unknown {
  if (room === 0 || !(error instanceof Error)) return error;
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : error.cause;
  return inner ? rootCause(inner, room - 1) : error;
}

/** The error for a connection that could not be made, or that broke once the response had begun. */
export function networkFailure(callee: Callee, error: unknown, begun: boolean): ModelError {
  const cause = rootCause(error);
  const reason = messageOf(cause).trim().slice(0, MAX_DETAIL);
  const options = callee.secrets.some((secret) => messageOf(cause).includes(secret)) ? {} : { cause };
  if (begun) return failure(callee, 'stream_failed', `The response broke off (${reason}).`, options);

  const systemCode = isRecord(cause) ? String(cause.code) : '';
  // Waiting does not mend a certificate, nor https:// on a port that speaks plain HTTP.
  const code = /CERT|SIGNATURE|EPROTO|WRONG_VERSION/.test(systemCode)
    ? 'model_rejected'
    : 'model_unavailable';
  const advice = systemCode === 'ECONNREFUSED' ? ' Is the server running?' : '';
  return failure(callee, code, `Could not reach ${callee.address} (${reason}).${advice}`, options);
}
