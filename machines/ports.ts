import { fromPromise, type PromiseActorLogic } from 'xstate';

/** How an actor finds its part of the journal. */
export interface Address {
  /** The system id of the journal actor. */
  journal: string;
  /** The root agent's conversation, or a worker's. */
  thread: string;
}

/** An actor that a chart needs and `createAgent` provides. In the bare chart it fails by name. */
export function port<Output, Input>(name: string): PromiseActorLogic<Output, Input> {
  return fromPromise(() => Promise.reject(new Error(`The actor "${name}" was not provided`)));
}

/** An action that `createAgent` provides. In the bare chart it does nothing, so the chart can be traversed. */
export function effect(): void {}

/** An `effect` that takes parameters. */
export function effectOf<Params>(): (args: unknown, params: Params) => void {
  return effect;
}

/** The output of the actor that has just finished, as the parameters of a guard or an action. */
export function output<Output>({ event }: { event: { output: Output } }): Output {
  return event.output;
}
