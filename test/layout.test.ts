/** The boundaries that keep the rules pure, the checker independent, and the node able to run in the simulator. */
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

/** Each may import only from itself and those before it. */
const LAYERS = [
  'errors',
  'counts',
  'duration',
  'job',
  'near-names',
  'saved-text',
  'search',
  'identity',
  'protocol',
  'values',
  'secrets',
  'files',
  'mission-kinds',
  'rules',
  'state',
  'verify',
  'operations',
  'views',
  'input',
  'node',
  'traces',
  'agents',
  'research',
  'backup',
  'api',
  'a2a',
  'index',
  'cli',
];

const PARTS = ['membership', 'consensus', 'replication', 'leader', 'worker', 'projections'];
const BASE = ['ports', 'settings', 'shared'];
/** What each folder or file of `src/node` may import from the rest of it: in full, and as types alone. */
const NODE_IMPORTS: Record<string, { values?: string[]; types?: string[] }> = {
  ports: {},
  settings: {},
  events: {},
  shared: { types: ['ports', 'settings'] },
  log: { values: BASE },
  ...Object.fromEntries(PARTS.map((part) => [part, { values: BASE, types: part === 'membership' ? [] : ['log'] }])),
  room: { types: [...BASE, 'log', ...PARTS] },
  'room-loop': { values: [...BASE, 'log', ...PARTS], types: ['room', 'events'] },
  service: { values: BASE, types: ['room', 'room-loop', 'log', ...PARTS] },
  node: { values: [...BASE, 'events', 'room-loop', 'service', 'projections', 'worker'] },
  adapters: { types: ['ports'] },
  repair: { values: [...BASE, 'events', 'log', 'projections'] },
  'home-repair': { values: ['adapters', 'repair', 'settings'] },
  'create-node': { values: ['adapters', 'node', 'settings', 'repair', 'home-repair'], types: ['ports'] },
};

const PURE_PACKAGES = /^(zod|fastest-levenshtein|quick-lru|tinyqueue|croner|temporal-polyfill)$/;
const WORLDLY_PACKAGES = /libp2p|^(memory-)?level$|^node:(fs|net|http|timers|child_process|os|perf_hooks)/;
const WORLDLY_CALLS =
  /\b(Date\.now|new Date\(\)|performance\.now|Math\.random|set(Timeout|Interval|Immediate)\(|AbortSignal\.timeout|random(Bytes|UUID|Int|Fill\w*)\(|getRandomValues|console\.\w+\(|process\.(env|hrtime|exit|std))/g;

const SRC = new URL('../src/', import.meta.url);
const layerOf = (path: string) => path.split(/[/.]/)[0] ?? '';

const countOf = (item: string, list: unknown[]) => list.filter((one) => one === item).length;

const sources = readdirSync(SRC, { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.ts'))
  .map((native) => {
    const path = native.replaceAll('\\', '/');
    const code = readFileSync(new URL(path, SRC), 'utf8').replace(/^\s*(\/\*[\s\S]*?\*\/|\/\/.*)/gm, '');
    const names = [...code.matchAll(/(?:\bfrom |^import |\bimport\()'([^']+)'/gm)].map(([, name = '']) => name);
    const resolved = (name: string) => posix.join(posix.dirname(path), name).replace(/js$/, 'ts');
    const typeOnly = [...code.matchAll(/^(?:import|export) type [^;]*? from '([^']+)'/gm)].map(([, name]) => name);
    const local = names.filter((name) => name.startsWith('.'));
    return {
      path,
      code,
      layer: layerOf(path),
      packages: names.filter((name) => !name.startsWith('.')),
      files: local.map(resolved),
      /** Those of which it imports more than types. */
      values: local.filter((name) => countOf(name, local) > countOf(name, typeOnly)).map(resolved),
    };
  });
type Source = (typeof sources)[number];

function offences(scope: (source: Source) => boolean, find: (source: Source) => string[]): string[] {
  const inScope = sources.filter(scope);
  expect(inScope.length).toBeGreaterThan(0);
  return inScope.flatMap((source) => find(source).map((what) => `${source.path}: ${what}`));
}

const filesOf = new Map(sources.map(({ path, files }) => [path, files]));
function reachedFrom({ files }: Source): string[] {
  const reached = new Set(files);
  for (const file of reached) for (const next of filesOf.get(file) ?? []) reached.add(next);
  return [...reached];
}

const worldlyCalls = ({ code }: Source) => code.match(WORLDLY_CALLS) ?? [];
const isAdapter = (path: string) =>
  /^(node\/(adapters\/|create-node\.|home-repair\.)|traces\/(otlp|from-environment)\.|state\/(level-disk\.|leveldb\/))/.test(
    path,
  );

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
  const rulesReached = (source: Source) => reachedFrom(source).filter((file) => layerOf(file) === 'rules');
  expect(offences(({ layer }) => layer === 'verify', rulesReached)).toEqual([]);
});

test('the node and its state reach the world only through ports', () => {
  const isCore = ({ layer, path }: Source) => ['node', 'state', 'views', 'traces'].includes(layer) && !isAdapter(path);
  const shortcuts = (source: Source) => [
    ...source.packages.filter((name) => WORLDLY_PACKAGES.test(name)),
    ...source.files.filter(isAdapter),
    ...worldlyCalls(source),
  ];
  expect(offences(isCore, shortcuts)).toEqual([]);
});

test('no file imports itself by way of others, even for a type', () => {
  const circle = (source: Source) => (reachedFrom(source).includes(source.path) ? ['is in an import circle'] : []);
  expect(offences(() => true, circle)).toEqual([]);
});

const partOf = (path: string) => (layerOf(path) === 'node' ? path.split(/[/.]/)[1] : undefined);

test('each part of the node imports only what the table allows, and so never calls another', () => {
  const forbidden = ({ path, files, values }: Source) => {
    const own = partOf(path) ?? '';
    const allowed = NODE_IMPORTS[own];
    if (!allowed) return ['is in no known part'];
    return files.filter((file) => {
      const part = partOf(file);
      const mayUse = [own, ...(allowed.values ?? []), ...(values.includes(file) ? [] : (allowed.types ?? []))];
      return part !== undefined && !mayUse.includes(part);
    });
  };
  expect(offences(({ layer }) => layer === 'node', forbidden)).toEqual([]);
});

test('only the loop can change a log, apart from a repair, which builds a new store', () => {
  const writes = ({ code }: Source) =>
    code.match(/\bLedger\b|\blogs\.(append|erase|prune|unprune|tails\.put)\(/g) ?? [];
  const isOutside = ({ layer, path }: Source) =>
    layer === 'node' && !['log', 'room-loop', 'repair'].includes(partOf(path) ?? '');
  expect(offences(isOutside, writes)).toEqual([]);
});

test('no part of a room uses the network, syncs the disk or sets a timer', () => {
  const io = ({ code }: Source) =>
    code.match(/\b(Disk\b|network\.(?!addresses)\w+\(|store\.flush\(|clock\.after\()/g) ?? [];
  expect(offences(({ path }) => PARTS.includes(partOf(path) ?? ''), io)).toEqual([]);
});
