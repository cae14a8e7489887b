import { currentToken } from './address.ts';

const POST_ATTEMPTS = 4;

/** The server's refusal. A server that cannot be reached has status 0. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Waits. */
export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** The path of a session, or of one of its routes. */
export function sessionPath(id: string, route?: string): string {
  return `sessions/${encodeURIComponent(id)}${route ? `/${route}` : ''}`;
}

/** A request with the token. Anything but success is an `ApiError`. */
export async function request(
  path: string,
  init: Omit<RequestInit, 'headers'> & { headers?: Record<string, string> } = {},
): Promise<Response> {
  const token = currentToken();
  const headers = { ...init.headers, ...(token ? { authorization: `Bearer ${token}` } : {}) };
  const response = await fetch(`api/${path}`, { ...init, headers, cache: 'no-store' }).catch(() => {
    throw new ApiError(0, 'The server cannot be reached');
  });
  if (response.ok) return response;

  const body: { error?: { message?: string } } = await response.json().catch(() => ({}));
  throw new ApiError(response.status, body.error?.message ?? `The server answered ${response.status}`);
}

/** Reads JSON. */
export async function get<Body>(path: string, signal?: AbortSignal): Promise<Body> {
  return (await request(path, { signal })).json();
}

/** Sends a command, and resolves with the session that it concerns. Its key makes trying again safe. */
export async function post(path: string, body: object = {}): Promise<{ id: string }> {
  // `randomUUID` is missing on a plain HTTP origin other than loopback.
  const key = crypto.getRandomValues(new Uint32Array(4)).join('-');
  const headers = { 'content-type': 'application/json', 'idempotency-key': key };

  for (let attempt = 1; ; attempt++) {
    try {
      return await (await request(path, { method: 'POST', headers, body: JSON.stringify(body) })).json();
    } catch (error) {
      const passing = error instanceof ApiError && (error.status === 0 || error.status === 503);
      if (!passing || attempt === POST_ATTEMPTS) throw error;
      await pause(attempt * 500);
    }
  }
}
