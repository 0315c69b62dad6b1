/** Bundles the dashboard into `dist/web`. Every `*.worker.ts` becomes a script of its own. */
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';
import { writeLicences } from './build-licences.js';

const workers = readdirSync('web', { recursive: true }).filter((path) => path.endsWith('.worker.ts'));

const { metafile } = await build({
  entryPoints: ['main.tsx', 'icon.svg', ...workers].map((path) => `web/${path}`),
  outdir: 'dist/web/assets',
  entryNames: '[name]',
  loader: { '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  legalComments: 'eof',
  metafile: true,
});
copyFileSync('web/index.html', 'dist/web/index.html');

// d3-dag is published as a bundle, with its own dependencies inside.
const { dependencies } = JSON.parse(readFileSync('node_modules/d3-dag/package.json', 'utf8'));
writeLicences('dist/web', [metafile], Object.keys(dependencies));
