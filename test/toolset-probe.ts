import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { describeContent } from '../src/core/messages.ts';
import { toToolResult } from '../src/core/tool-result.ts';

/** Drives a toolset as the engine would, for tests that are about the toolset alone. */
export function probe(toolset) {
  const warnings = [];
  const state = new Map();
  const load = async () => toolset.load({ state, warn: (message) => warnings.push(message) });
  onTestFinished(() => toolset.close?.());

  async function call(name, input = {}, context = {}) {
    const { tools } = await load();
    if (!tools[name]) throw new Error(`No tool ${name}: ${warnings.join('; ')}`);

    const result = toToolResult(
      await tools[name].execute(input, {
        sessionId: 'session',
        signal: new AbortController().signal,
        progress: () => {},
        ask: async () => undefined,
        canRead: () => true,
        state,
        ...context,
      }),
    );
    return { ...result, text: describeContent(result.content) };
  }

  return { toolset, warnings, load, call, names: async () => Object.keys((await load()).tools) };
}

/** A folder that is removed after the test. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'agentchart-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
