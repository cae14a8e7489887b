import type { CallView, EventView } from '../../core/timeline-view.ts';

/** The part of a view that the charts show. A token changes none of it. */
export type ChartFacts = Pick<EventView, 'state' | 'messages' | 'retry'>;

/** The calls of the latest response, unless a message has followed it. */
export function currentCalls({ messages }: ChartFacts): readonly CallView[] {
  const latest = messages.findLast(({ role }) => role !== 'notice');
  return latest?.role === 'assistant' ? latest.calls : [];
}

/** Where a call is in the tool-call chart. One that is `open` is shown at the start. */
function stateOfCall({ state, result, workers }: CallView): string {
  if (result !== undefined) return 'finished';
  if (state === 'running') return workers.length > 0 ? 'delegating' : 'running.working';
  return state === 'open' ? 'checking' : state;
}

/** The states to light in each chart. */
export function activeStates(facts: ChartFacts): Record<'agent' | 'toolCall' | 'modelCall', string[]> {
  const callsModel = facts.state === 'reasoning' || facts.state === 'compacting';
  return {
    agent: [facts.state],
    toolCall: currentCalls(facts).map(stateOfCall),
    modelCall: callsModel ? [facts.retry ? 'backingOff' : 'attempting'] : [],
  };
}
