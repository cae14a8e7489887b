declare module 'virtual:charts' {
  /** Made by the plugin in vite.config.ts. */
  const charts: Record<'agent' | 'toolCall' | 'modelCall', import('./drawing.ts').Drawing>;
  export default charts;
}
