import { z } from 'zod';
import { agentEventSchema } from '../core/events.ts';
import { messageSchema } from '../core/messages.ts';
import { outcomeSchema } from '../core/outcome.ts';
import { answerSchema, pendingRequestSchema } from '../core/requests.ts';
import type { JsonSchema } from '../core/schema.ts';
import { usageSchema } from '../core/usage.ts';
import { errorBodySchema } from './errors.ts';
import { type Route, route } from './route.ts';
import { receiptSchema } from './schemas.ts';

const SHARED = {
  AgentEvent: agentEventSchema,
  Answer: answerSchema,
  Error: errorBodySchema,
  Message: messageSchema,
  Outcome: outcomeSchema,
  PendingRequest: pendingRequestSchema,
  Receipt: receiptSchema,
  Usage: usageSchema,
};

const SESSION_PARAMETER = { name: 'id', in: 'path', required: true, schema: { type: 'string' } };

/** The schemas of a document, each written once and referred to by name. */
class Components {
  readonly #registry = z.registry<{ id: string }>();

  constructor() {
    for (const [id, schema] of Object.entries(SHARED)) this.#registry.add(schema, { id });
  }

  /** A media type whose schema is a reference. One that has no name yet gets `name`. */
  content(type: string, schema: z.ZodType, name: string): object {
    const id = this.#registry.get(schema)?.id ?? name.replace(/^./, (first) => first.toUpperCase());
    if (!this.#registry.has(schema)) this.#registry.add(schema, { id });
    return { [type]: { schema: { $ref: `#/components/schemas/${id}` } } };
  }

  toJSON(): Record<string, JsonSchema> {
    const { schemas } = z.toJSONSchema(this.#registry, {
      io: 'input',
      unrepresentable: 'any',
      uri: (id) => `#/components/schemas/${id}`,
    });
    return Object.fromEntries(
      Object.entries(schemas).map(([id, { $id: _id, $schema: _dialect, ...schema }]) => [id, schema]),
    );
  }
}

function parametersOf(place: 'query' | 'header', schema: z.ZodObject | undefined): object[] {
  const { properties = {} } = schema ? z.toJSONSchema(schema, { io: 'input' }) : {};
  return Object.entries(properties).map(([name, property]) => ({ name, in: place, schema: property }));
}

function operationOf(each: Route, components: Components): object {
  const { name, path, summary, body, returns, streams, status = 200 } = each;
  const json = 'application/json';
  const content = components.content(streams ? 'text/event-stream' : json, returns, `${name}Result`);

  return {
    operationId: name,
    summary,
    parameters: [
      ...(path.includes(':id') ? [SESSION_PARAMETER] : []),
      ...parametersOf('query', each.query),
      ...parametersOf('header', each.headers),
    ],
    requestBody: body && {
      required: !body.safeParse({}).success,
      content: components.content(json, body, `${name}Body`),
    },
    responses: {
      [status]: {
        description: streams ? 'Server-sent events. This is the `data` of each.' : 'Success.',
        content,
      },
      ...(status === 202 && { 200: { description: 'With `wait`: the run has paused or ended.', content } }),
      default: {
        description: 'A refusal or a failure.',
        content: components.content(json, errorBodySchema, ''),
      },
    },
  };
}

function documentOf(routes: Route[], title: string): Record<string, unknown> {
  const components = new Components();
  const paths: Record<string, Record<string, object>> = {};
  for (const each of routes) {
    (paths[each.path.replace(':id', '{id}')] ??= {})[each.method] = operationOf(each, components);
  }

  return {
    openapi: '3.1.0',
    info: { title, version: '1' },
    servers: [{ url: '..' }], // Relative to this document, so it holds under any prefix.
    security: [{ token: [] }],
    paths,
    components: {
      schemas: components.toJSON(),
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  };
}

/** The route that describes the others, from the schemas that check their requests. */
export function openApiRoute(routes: Route[], title: string): Route {
  let document: Record<string, unknown> | undefined;
  return route(
    {
      name: 'getOpenApi',
      method: 'get',
      path: '/api/openapi.json',
      summary: 'Read the OpenAPI document',
      returns: z.looseObject({}),
    },
    async () => (document ??= documentOf(routes, title)),
  );
}
