/** `package.json` names every package that is used, and no other. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { codeReach, importsIn, packagesIn, typeReach } from '../scripts/install-check/reach.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
/** `@ai-sdk/provider` names these types without depending on them, which fails users who have no `skipLibCheck`. */
const FOR_USERS_COMPILERS = ['@types/json-schema'];
const TOOLS = ['@biomejs/biome', '@types/node', 'tsx', 'typescript'];
/** The peer that the RIS library needs, and the packages whose font tables and binaries the build copies. */
const NOT_IMPORTED = ['@citation-js/core', 'pdfjs-dist', 'sodium-native'];
/** It has a `package.json` of its own. */
const APART = join('scripts', 'bench', 'peers');

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const manifest = JSON.parse(read('package.json'));
const dependencies = Object.keys(manifest.dependencies);

function differences(declared: string[], used: string[]) {
  return {
    unused: declared.filter((name) => !used.includes(name)),
    undeclared: used.filter((name) => !declared.includes(name)),
  };
}

test('users install just the packages that the bundle loads or the declarations name', async () => {
  const used = [...(await codeReach(ROOT)).packages, ...typeReach(ROOT).packages, ...FOR_USERS_COMPILERS];
  expect(differences(dependencies, used)).toEqual({ unused: [], undeclared: [] });
});

test('the checkout declares just the packages that its files import, with their types and its tools', () => {
  const files = ['src', 'web', 'scripts', 'examples', 'test']
    .flatMap((top) =>
      readdirSync(join(ROOT, top), { recursive: true, encoding: 'utf8' }).map((path) => join(top, path)),
    )
    .filter((path) => /\.(tsx?|js)$/.test(path) && !path.startsWith(APART));
  const imported = packagesIn(files.flatMap((path) => importsIn(read(path)))).filter((name) => name !== manifest.name);
  const declared = [...dependencies, ...Object.keys(manifest.devDependencies)];
  const types = imported.map((name) => `@types/${name}`).filter((name) => declared.includes(name));

  const used = [...imported, ...types, ...TOOLS, ...NOT_IMPORTED, ...FOR_USERS_COMPILERS];
  expect(differences(declared, used)).toEqual({ unused: [], undeclared: [] });
});
