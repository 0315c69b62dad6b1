/** Bundles the dashboard into `dist/web`. Every `*.worker.ts` becomes a script of its own. */
import { copyFileSync, readdirSync } from 'node:fs';
import { build } from 'esbuild';

const workers = readdirSync('web', { recursive: true }).filter((path) => path.endsWith('.worker.ts'));

await build({
  entryPoints: ['main.tsx', 'icon.svg', ...workers].map((path) => `web/${path}`),
  outdir: 'dist/web/assets',
  entryNames: '[name]',
  loader: { '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  legalComments: 'eof',
});
copyFileSync('web/index.html', 'dist/web/index.html');
