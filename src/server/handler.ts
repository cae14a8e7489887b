import { Hono } from 'hono';
import { cors } from 'hono/cors';
import { AgentError, parseOrThrow } from '../core/errors.ts';
import type { Agent } from '../session/agent.ts';
import { Caller } from './caller.ts';
import { describeFailure } from './errors.ts';
import { checkSource } from './guards.ts';
import { type HandlerOptions, handlerOptionsSchema, type Settings } from './options.ts';
import { sessionRoutes } from './routes.ts';
import { Streams } from './streams.ts';

/** A fetch handler, for any framework or runtime that takes one. */
export type Handler = (request: Request) => Promise<Response>;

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

/** The API as a Hono app. */
export function createApp(agent: Agent, settings: Settings): ReturnType<typeof guardedApp> {
  const { allowedOrigins, maxBodyBytes, basePath } = settings;
  const app = guardedApp(settings);
  const api = app.basePath(basePath);

  if (allowedOrigins.length > 0)
    api.use('/api/*', cors({ origin: allowedOrigins, credentials: true, maxAge: 600 }));
  api.use('/api/*', async (context, next) => {
    context.set('caller', await Caller.of(agent, settings, context.req.raw));
    await next();
  });

  const streams = new Streams(settings);
  for (const route of sessionRoutes(streams)) {
    api.on(route.method, route.path, ({ req, var: { caller } }) =>
      route.respond(caller, req.param('id') ?? '', req.query(), maxBodyBytes),
    );
  }
  return app;
}

/** Creates the HTTP API of an agent, to be mounted in an app of your own. `serve` runs it alone. */
export function createHandler(agent: Agent, options: HandlerOptions): Handler {
  const settings = parseOrThrow(
    handlerOptionsSchema,
    options ?? {},
    'invalid_config',
    'Invalid server options',
  );
  if (settings.token === undefined && !settings.authenticate) {
    throw new AgentError(
      'invalid_config',
      'A handler needs `token` or `authenticate`, or anyone could use it',
    );
  }

  const app = createApp(agent, settings);
  return async (request) => app.fetch(request);
}
