/** What a built package really loads, found by following imports from its entry points. */
import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix } from 'node:path';
import { build } from 'esbuild';

export interface Reach {
  /** Relative to the package's root. */
  files: string[];
  packages: string[];
}

/** All but the first two are loaded by path, and not imported. */
const ENTRY_POINTS = [
  'cli.js',
  'index.js',
  'temporal.cjs',
  'sodium.cjs',
  'model-worker.js',
  'ort-wasm-simd-threaded.mjs',
].map((name) => `dist/bundle/${name}`);

export function importsIn(code: string): string[] {
  const statements = /(?:^(?:import|export|\})[^'"`\n]* from |^import |\bimport\()['"]([^'"\s]+)['"]/gm;
  return [...code.matchAll(statements)].map(([, specifier = '']) => specifier);
}

export function packagesIn(specifiers: string[]): string[] {
  const names = specifiers.filter((name) => !isBuiltin(name)).map((name) => /^(@[^/]+\/)?\w[\w.-]*/.exec(name)?.[0]);
  return [...new Set(names.filter((name) => name !== undefined))];
}

export async function codeReach(root: string): Promise<Reach> {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ENTRY_POINTS,
    outdir: 'unwritten',
    write: false,
    metafile: true,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    logLevel: 'silent',
  });
  const imports = Object.values(metafile.inputs).flatMap(({ imports }) => imports);
  return {
    files: Object.keys(metafile.inputs),
    packages: packagesIn(imports.filter(({ external }) => external).map(({ path }) => path)),
  };
}

export function typeReach(root: string): Reach {
  const files = new Set(['dist/types/index.d.ts']);
  const specifiers: string[] = [];
  for (const file of files) {
    for (const name of importsIn(readFileSync(join(root, file), 'utf8'))) {
      if (name.startsWith('.')) files.add(posix.join(posix.dirname(file), name).replace(/\.js$/, '.d.ts'));
      else specifiers.push(name);
    }
  }
  return { files: [...files], packages: packagesIn(specifiers) };
}
