import { defineConfig } from 'vite';

// In this repository, `agentchart` resolves to its source. An app that installs it needs no setting at all.
export default defineConfig({ resolve: { tsconfigPaths: true } });
