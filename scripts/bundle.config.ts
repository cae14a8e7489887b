// The package's JavaScript: a few files in place of hundreds, each of which costs Node time to find and load.
import { resolve } from 'node:path';
import { defineConfig, normalizePath } from 'vite';
import manifest from '../package.json' with { type: 'json' };

const built = [...Object.values(manifest.exports), ...Object.values(manifest.bin)];
const entries = built.flatMap((path) => /dist\/(.+)\.js$/.exec(path)?.[1] ?? []);

function within(...folders: string[]): (id: string) => boolean {
  return (id) => folders.some((folder) => id.startsWith(normalizePath(resolve(folder)) + '/'));
}

export default defineConfig({
  logLevel: 'warn',
  ssr: { external: true },
  build: {
    ssr: true,
    target: 'es2023',
    emptyOutDir: false,
    rolldownOptions: {
      input: Object.fromEntries(entries.map((entry) => [entry, `${entry}.ts`])),
      output: {
        // Two folders deep, like the server's entry point, so that either finds the studio by the same path.
        chunkFileNames: 'src/chunks/[name]-[hash].js',
        // What the root entry point loads. An adapter needs only the first.
        codeSplitting: {
          groups: [
            { name: 'core', test: within('src/core'), priority: 1 },
            {
              name: 'engine',
              test: within('machines', 'src/context', 'src/journal', 'src/permissions', 'src/session'),
            },
          ],
        },
      },
    },
  },
});
