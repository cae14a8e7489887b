import {
  type AnyActorRef,
  type AnyEventObject,
  type InspectionEvent,
  type Observer,
  type Snapshot,
  toObserver,
} from 'xstate';
import { agentChart } from '../../machines/agent.ts';
import { modelCallChart } from '../../machines/model-call.ts';
import { toolCallChart } from '../../machines/tool-call.ts';
import { isRecord } from '../core/json.ts';

/** What XState's `inspect` option takes. */
export type Inspect = Observer<InspectionEvent> | ((event: InspectionEvent) => void);

/** The fields that may be shown. `true` shows one whole. */
interface Allowed {
  [field: string]: true | Allowed;
}

type Ref = InspectionEvent['actorRef'];

const ERROR: Allowed = { code: true };
const OUTPUT: Allowed = { status: true, reason: true, usage: true, madeCalls: true, error: ERROR };
const ADDRESS: Allowed = { journal: true, thread: true };

/** By a chart's config, which every provided copy of it shares. Any other actor shows only its state. */
const CONTEXTS = new Map<unknown, Allowed>([
  [agentChart.config, { ...ADDRESS, sessionId: true, progress: true, actors: true, outcome: OUTPUT }],
  [toolCallChart.config, { ...ADDRESS, index: true, waiting: true, workers: true, actors: true }],
  [
    modelCallChart.config,
    {
      ...ADDRESS,
      purpose: true,
      modelIndex: true,
      attempt: true,
      until: true,
      failure: { error: ERROR, retryAt: true, blamesModel: true, attempts: true, models: true },
    },
  ],
]);

const standIns = new WeakMap<Ref, Ref>();

function pick(value: unknown, allowed: Allowed): Record<string, unknown> | undefined {
  if (!isRecord(value)) return undefined;
  const shown = Object.entries(allowed).filter(([field]) => value[field] !== undefined);
  return Object.fromEntries(
    shown.map(([field, how]) => [field, how === true ? value[field] : pick(value[field], how)]),
  );
}

function configOf(ref: Ref): unknown {
  return 'logic' in ref && isRecord(ref.logic) ? ref.logic.config : undefined;
}

function redactSnapshot(ref: Ref, snapshot: Snapshot<unknown> | undefined): Snapshot<unknown> {
  const shown: Record<string, unknown> = { status: snapshot?.status ?? 'active' };

  if (snapshot && 'value' in snapshot && 'context' in snapshot) {
    const allowed = CONTEXTS.get(configOf(ref));
    shown.value = snapshot.value;
    shown.context = pick(snapshot.context, allowed ?? {});
    shown.tags = 'tags' in snapshot && snapshot.tags instanceof Set ? [...snapshot.tags] : [];
    shown.output = allowed && pick(snapshot.output, OUTPUT);
  }
  return shown as Snapshot<unknown>; // Inspectors read a snapshot as data.
}

/** An inspector can reach everything through a real actor, so it gets one with just a name, a chart and a parent. */
function standInFor(ref: Ref): Ref {
  let standIn = standIns.get(ref);
  if (!standIn) {
    const { id, sessionId, _parent: parent } = ref as AnyActorRef; // Inspected actors are whole ones.
    const config = configOf(ref);
    const parts = {
      id,
      sessionId,
      _parent: parent && standInFor(parent),
      logic: { config },
      getSnapshot: () => redactSnapshot(ref, ref.getSnapshot()),
      send() {},
      toJSON: () => ({ id }),
    };
    standIns.set(ref, (standIn = parts));
  }
  return standIn;
}

function redact(news: InspectionEvent): InspectionEvent | undefined {
  // These carry the session's events out of an embedded actor, a token at a time, and change no state.
  if ('event' in news && news.event.type === 'announce') return undefined;

  const about = { rootId: news.rootId, actorRef: standInFor(news.actorRef) };
  const event: AnyEventObject = { type: 'event' in news ? news.event.type : '' };
  switch (news.type) {
    case '@xstate.actor':
      return { ...about, type: news.type };
    case '@xstate.event':
      return { ...about, type: news.type, event, sourceRef: news.sourceRef && standInFor(news.sourceRef) };
    case '@xstate.snapshot':
      return { ...about, type: news.type, event, snapshot: redactSnapshot(news.actorRef, news.snapshot) };
    default:
      return undefined;
  }
}

/**
 * Wraps any XState inspector so that it gets charts, states, event types, ids and counts, and nothing that a
 * person, a model or a tool wrote. It runs in a browser too.
 */
export function redacted(inspect: Inspect): (event: InspectionEvent) => void {
  const observer = toObserver(inspect);
  return (news) => {
    const safe = redact(news);
    if (safe) observer.next?.(safe);
  };
}
