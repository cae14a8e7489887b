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
