import { defineConfig } from 'vitest/config';

export default defineConfig({ test: { include: ['test/models/llama/*.live.ts'], testTimeout: 120_000 } });
