export { scriptedModel } from './scripted-model.ts';
export type {
  Script,
  ScriptedCall,
  ScriptedModel,
  ScriptedModelOptions,
  ScriptedTurn,
} from './scripted-model.ts';
export { storeConformance, type StoreCheck } from './store-conformance.ts';
export { modelServer } from './server/model-server.ts';
export type { ModelServer, ModelServerOptions, ReceivedRequest } from './server/model-server.ts';
export type { Fault } from './server/faults.ts';
export type { WireName } from './server/wire.ts';
export { checkInvariants, type Invariant, invariants } from './property/invariants.ts';
export {
  type Scenario,
  scenarios,
  scripts,
  type ToolInputs,
  type UserAction,
  userActions,
} from './property/scenario.ts';
export { simulate, type SimulatedAgent } from './property/simulate.ts';
export type { Execution, Trace } from './property/trace.ts';
