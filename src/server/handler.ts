import { cors } from 'hono/cors';
import { AgentError, parseOrThrow } from '../core/errors.ts';
import type { Agent } from '../session/agent.ts';
import { agUiRoute } from './ag-ui/route.ts';
import { Caller } from './caller.ts';
import { guardedApp } from './guarded-app.ts';
import { openApiRoute } from './openapi.ts';
import { type HandlerOptions, handlerOptionsSchema, type Settings } from './options.ts';
import { sessionRoutes } from './routes.ts';
import { Streams } from './streams.ts';

/** A fetch handler, for any framework or runtime that takes one. */
export type Handler = (request: Request) => Promise<Response>;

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
  const routes = [...sessionRoutes(streams), agUiRoute(streams)];
  for (const route of [...routes, openApiRoute(routes, agent.name)]) {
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
