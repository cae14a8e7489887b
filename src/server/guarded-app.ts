import { Hono } from 'hono';
import { AgentError } from '../core/errors.ts';
import type { Caller } from './caller.ts';
import { describeFailure } from './errors.ts';
import { checkSource } from './guards.ts';
import type { Settings } from './options.ts';

/** An app that answers only to allowed hosts and origins, and reports every error as JSON. */
export function guardedApp(
  settings: Pick<Settings, 'onWarning'> & Partial<Pick<Settings, 'allowedHosts' | 'allowedOrigins'>>,
): Hono<{ Variables: { caller: Caller } }> {
  const app = new Hono<{ Variables: { caller: Caller } }>();

  app.use(async (context, next) => {
    checkSource(context.req.raw, settings);
    await next();
    const { headers } = context.res;
    headers.set('x-content-type-options', 'nosniff');
    if (!headers.has('cache-control')) headers.set('cache-control', 'no-store');
  });
  app.notFound(({ req }) => {
    throw new AgentError('not_found', `There is no route ${req.method} ${req.path}`);
  });
  app.onError((thrown, context) => {
    const { status, ...error } = describeFailure(thrown, settings.onWarning);
    if (status === 401) context.header('www-authenticate', 'Bearer');
    return context.json({ error }, status);
  });
  return app;
}
