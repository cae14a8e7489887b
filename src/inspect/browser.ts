// What `agentchart/inspect` is to a bundler for browsers: everything but the relay.
export { chartToJson, chartToMermaid } from './diagrams.ts';
export { type ChartEdge, type ChartGraph, chartGraph, type ChartNode } from './graph.ts';
export { type Inspect, redacted } from './redact.ts';
