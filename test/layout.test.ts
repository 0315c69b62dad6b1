/** The boundaries that keep the rules pure, the checker independent, and the node able to run in the simulator. */
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

/** Each may import only from itself and those before it. */
const LAYERS = [
  'errors',
  'job',
  'near-names',
  'saved-text',
  'secrets',
  'identity',
  'protocol',
  'mission-kinds',
  'rules',
  'state',
  'verify',
  'operations',
  'input',
  'node',
  'agents',
  'research',
  'api',
  'index',
  'cli',
];

const PURE_PACKAGES = /^(zod|fastest-levenshtein|quick-lru|tinyqueue|croner|temporal-polyfill)$/;
const WORLDLY_PACKAGES = /libp2p|^(memory-)?level$|^node:(fs|net|http|timers|child_process|os|perf_hooks)/;
const WORLDLY_CALLS =
  /\b(Date\.now|new Date\(\)|performance\.now|Math\.random|set(Timeout|Interval|Immediate)\(|AbortSignal\.timeout|random(Bytes|UUID|Int|Fill\w*)\(|getRandomValues|console\.\w+\(|process\.(env|hrtime|exit|std))/g;

const SRC = new URL('../src/', import.meta.url);
const layerOf = (path: string) => path.split(/[/.]/)[0] ?? '';

const sources = readdirSync(SRC, { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.ts'))
  .map((native) => {
    const path = native.replaceAll('\\', '/');
    const code = readFileSync(new URL(path, SRC), 'utf8').replace(/^\s*(\/\*[\s\S]*?\*\/|\/\/.*)/gm, '');
    const names = [...code.matchAll(/(?:\bfrom |^import |\bimport\()'([^']+)'/gm)].map(([, name = '']) => name);
    return {
      path,
      code,
      layer: layerOf(path),
      packages: names.filter((name) => !name.startsWith('.')),
      files: names.filter((name) => name.startsWith('.')).map((name) => posix.join(posix.dirname(path), name)),
    };
  });
type Source = (typeof sources)[number];

function offences(scope: (source: Source) => boolean, find: (source: Source) => string[]): string[] {
  const inScope = sources.filter(scope);
  expect(inScope.length).toBeGreaterThan(0);
  return inScope.flatMap((source) => find(source).map((what) => `${source.path}: ${what}`));
}

const worldlyCalls = ({ code }: Source) => code.match(WORLDLY_CALLS) ?? [];
const isAdapter = (path: string) => /^(node\/(adapters\/|create-node\.)|state\/level-disk\.)/.test(path);

test('every file is in a known layer', () => {
  expect(sources.filter(({ layer }) => !LAYERS.includes(layer)).map(({ path }) => path)).toEqual([]);
});

test('imports point up the list of layers', () => {
  const downward = ({ files, layer }: Source) =>
    files.filter((file) => LAYERS.indexOf(layerOf(file)) > LAYERS.indexOf(layer));
  expect(offences(() => true, downward)).toEqual([]);
});

test('the rules use no clock, randomness, I/O, Yjs or libp2p', () => {
  const impurities = (source: Source) => [
    ...source.packages.filter((name) => !PURE_PACKAGES.test(name)),
    ...worldlyCalls(source),
  ];
  expect(offences(({ layer }) => layer === 'rules', impurities)).toEqual([]);
});

test('the checker imports no rules, directly or through another file', () => {
  const rulesReached = (source: Source) => {
    const reached = new Set(source.files);
    for (const file of reached) {
      for (const next of sources.find(({ path }) => path === file.replace(/js$/, 'ts'))?.files ?? []) reached.add(next);
    }
    return [...reached].filter((file) => layerOf(file) === 'rules');
  };
  expect(offences(({ layer }) => layer === 'verify', rulesReached)).toEqual([]);
});

test('the node and its state reach the world only through ports', () => {
  const isCore = ({ layer, path }: Source) => (layer === 'node' || layer === 'state') && !isAdapter(path);
  const shortcuts = (source: Source) => [
    ...source.packages.filter((name) => WORLDLY_PACKAGES.test(name)),
    ...source.files.filter(isAdapter),
    ...worldlyCalls(source),
  ];
  expect(offences(isCore, shortcuts)).toEqual([]);
});
