/**
 * Joins what `tsc` wrote into a few files in `dist/bundle`, which the command and the package's entry point run.
 * Finding and linking 350 modules took Node longer than everything else that a short command does.
 */
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { build } from 'esbuild';

const OUT = 'dist/bundle';
/** Those that every short command needs. The rest, libp2p and the model SDKs among them, stay npm's to update. */
const INLINED = new Set([
  '@ipld/dag-cbor',
  '@noble/ed25519',
  'commander',
  'croner',
  'eventsource-parser',
  'multiformats',
  'quick-lru',
  'string-width',
  'temporal-polyfill',
  'zod',
]);
/** A daemon that is running may yet import a chunk of the build that it started from. */
const STALE_AFTER_MS = 3_600_000;

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

const ownModules = {
  name: 'own-modules',
  setup({ onLoad }) {
    onLoad({ filter: /\.js$/ }, ({ path }) => {
      if (relative('dist', path).startsWith('..')) return undefined;
      const original = JSON.stringify(relative(OUT, path).replaceAll(sep, '/'));
      const contents = readFileSync(path, 'utf8')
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
    entryPoints: { cli: 'dist/cli/main.js', index: 'dist/index.js' },
    outdir: OUT,
    splitting: true,
    format: 'esm',
    external: Object.keys(dependencies).filter((name) => !INLINED.has(name)),
    plugins: [temporalOnFirstUse, ownModules],
    // Commander is CommonJS.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  }),
]);
const written = new Set(builds.flatMap(({ metafile }) => Object.keys(metafile.outputs)));

for (const name of readdirSync(OUT)) {
  const path = join(OUT, name);
  const writtenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (!written.has(`${OUT}/${name}`) && Date.now() - writtenAt > STALE_AFTER_MS) rmSync(path, { force: true });
}

const packages = new Set(
  builds.flatMap(({ metafile }) =>
    Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  ),
);
const licences = [...packages].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => /^licen[sc]e/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), 'utf8'))].join(
    '\n\n',
  );
});
writeFileSync(join(OUT, 'LICENCES.txt'), licences.join('\n\n'));
