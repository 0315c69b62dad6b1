/**
 * Joins what `tsc` wrote into a few files in `dist/bundle`, which the command and the package's entry point run.
 * Finding and linking hundreds of modules takes Node as long as everything else that a command or a start does.
 */
import { copyFileSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { build } from 'esbuild';
import { writeLicences } from './build-licences.js';

const OUT = 'dist/bundle';
/** A daemon that is running may yet import a chunk of the build that it started from. */
const STALE_AFTER_MS = 3_600_000;

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
/**
 * Dependencies, such as LevelDB and the model SDKs, stay npm's to update. What a command or a node needs in order to
 * start, libp2p above all, is a dev dependency, and so is inlined. Zod is both, because the declarations name its types.
 */
const external = Object.keys(dependencies).filter((name) => name !== 'zod');

const ownModules = {
  name: 'own-modules',
  setup({ onLoad }) {
    onLoad({ filter: /\.js$/ }, ({ path }) => {
      if (relative('dist', path).startsWith('..')) return undefined;
      const original = JSON.stringify(relative(OUT, path).replaceAll(sep, '/'));
      const contents = readFileSync(path, 'utf8')
        // The thread that runs the local models has a bundle of its own, beside the chunks.
        .replace("new URL('./worker.js', import.meta.url)", "new URL('./model-worker.js', import.meta['url'])")
        .replace("('sodium-native')", "('../bundle/sodium.cjs')")
        // Paths are still worked out from where the module was.
        .replaceAll('import.meta.url', `new URL(${original}, import.meta.url).href`)
        // Only in this form can esbuild drop what is unused, such as sixty languages of error messages.
        .replace("import { z } from 'zod'", "import * as z from 'zod'");
      return { contents, resolveDir: dirname(path) };
    });
  },
};

/** Temporal is a tenth of a short command's time and few use it, but the rules that do cannot wait for an import. */
const temporalOnFirstUse = {
  name: 'temporal-on-first-use',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^temporal-polyfill$/ }, ({ path }) => ({ path, namespace: 'on-first-use' }));
    onResolve({ filter: /./, namespace: 'on-first-use' }, ({ path }) => ({ path, external: true }));
    onLoad({ filter: /./, namespace: 'on-first-use' }, () => ({
      contents: `let loaded;
        export const Temporal = new Proxy({}, { get: (_, name) => (loaded ??= require('./temporal.cjs')).Temporal[name] });`,
    }));
  },
};

/** All of libsodium's builds would add 27 MB. On other platforms `node:crypto` gives the same answers more slowly. */
const SODIUM_PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-arm64'];

const ownSodiumBinary = {
  name: 'own-sodium-binary',
  setup({ onLoad }) {
    onLoad({ filter: /sodium-native.binding\.js$/ }, () => ({
      contents:
        "module.exports = require([__dirname, 'sodium', process.platform + '-' + process.arch + '.node'].join('/'));",
    }));
  },
};

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  // Less to parse. Names are kept and lines are short, so that stack traces and profiles can still be read.
  minifyWhitespace: true,
  lineLimit: 160,
  metafile: true,
};

const builds = await Promise.all([
  build({ ...shared, entryPoints: ['temporal-polyfill'], outfile: `${OUT}/temporal.cjs`, format: 'cjs' }),
  build({
    ...shared,
    entryPoints: ['sodium-native'],
    outfile: `${OUT}/sodium.cjs`,
    format: 'cjs',
    plugins: [ownSodiumBinary],
  }),
  build({ ...shared, entryPoints: { 'model-worker': 'dist/research/meaning/worker.js' }, outdir: OUT, format: 'esm' }),
  build({
    ...shared,
    entryPoints: { cli: 'dist/cli/main.js', index: 'dist/index.js' },
    outdir: OUT,
    splitting: true,
    format: 'esm',
    external,
    plugins: [temporalOnFirstUse, ownModules],
    // Commander is CommonJS.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  }),
]);
// ONNX Runtime looks for these beside its own code. Its other builds, for GPUs, would add 75 MB.
for (const name of ['ort-wasm-simd-threaded.mjs', 'ort-wasm-simd-threaded.wasm']) {
  copyFileSync(join('node_modules/onnxruntime-web/dist', name), join(OUT, name));
}
// Removed first, because overwriting a binary would crash a daemon that has it loaded.
rmSync(join(OUT, 'sodium'), { recursive: true, force: true });
mkdirSync(join(OUT, 'sodium'));
for (const platform of SODIUM_PLATFORMS) {
  copyFileSync(`node_modules/sodium-native/prebuilds/${platform}/sodium-native.node`, `${OUT}/sodium/${platform}.node`);
}
// PDF.js needs these for the text of the standard CJK fonts. Their licence is among them.
cpSync('node_modules/pdfjs-dist/cmaps', join(OUT, 'cmaps'), { recursive: true });
const metafiles = builds.map(({ metafile }) => metafile);
writeLicences(OUT, metafiles);

const written = new Set(metafiles.flatMap(({ outputs }) => Object.keys(outputs)));
const stale = readdirSync(OUT).filter((name) => /\.c?js$/.test(name) && !written.has(`${OUT}/${name}`));
// Chunks kept from earlier builds must not be packed.
writeFileSync(join(OUT, '.npmignore'), stale.join('\n'));
for (const path of stale.map((name) => join(OUT, name))) {
  const writtenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Date.now() - writtenAt > STALE_AFTER_MS) rmSync(path, { force: true });
}
