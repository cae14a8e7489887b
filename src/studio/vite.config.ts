import { defineConfig, type Plugin } from 'vite';
import { agentChart } from '../../machines/agent.ts';
import { modelCallChart } from '../../machines/model-call.ts';
import { toolCallChart } from '../../machines/tool-call.ts';
import { layOut } from './chart/layout.ts';

const CHARTS = 'virtual:charts';

/** Lays the real machines out while building, so that the page carries neither XState nor ELK. */
function charts(): Plugin {
  return {
    name: 'agentchart-charts',
    resolveId: (id) => (id === CHARTS ? `\0${CHARTS}` : undefined),
    async load(id) {
      if (id !== `\0${CHARTS}`) return undefined;
      const [agent, toolCall, modelCall] = await Promise.all(
        [agentChart, toolCallChart, modelCallChart].map(layOut),
      );
      return `export default ${JSON.stringify({ agent, toolCall, modelCall })}`;
    },
  };
}

export default defineConfig({
  root: import.meta.dirname,
  base: './',
  plugins: [charts()],
  build: {
    outDir: '../../dist/studio',
    emptyOutDir: true,
    // The Content-Security-Policy allows no font from a data URL.
    assetsInlineLimit: 0,
    license: { fileName: 'LICENSES.md' },
    chunkSizeWarningLimit: 700,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
