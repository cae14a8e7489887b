import type { Inspector, InspectorOptions } from './relay.ts';

export * from './browser.ts';
export type { Inspector, InspectorOptions };

/** Starts a loopback relay whose page shows the actors of this process in Stately's inspector. */
export async function startInspector(options: InspectorOptions = {}): Promise<Inspector> {
  const { startRelay } = await import('./relay.ts');
  return startRelay(options);
}
