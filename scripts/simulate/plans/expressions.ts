/** The expressions that drawn plans use. Each has its meaning beside it, so that the oracle needs none of the node's CEL. */
import type { Json } from '../../../src/values/json.js';
import type { Random } from '../../../test/sim/random.js';

export type Item = { n: number; note?: string };
/** Every typed output, and the data of every signal. */
export type Data = { n: number; list: Item[]; serial?: number };
export type Args = { flag: boolean; list: Item[] };

/** What an expression sees. A skipped step's output is null, so reading a field of it throws, as it fails in CEL. */
export interface Values {
  readonly params: Args;
  readonly item: Item;
  readonly index: number;
  /** Of the step that it names, or of the round for an `until`. */
  readonly status: string;
  readonly output: Data;
}

/** The names that can be used at one place in a plan. */
export interface Visible {
  readonly hasParams: boolean;
  readonly hasItem: boolean;
  readonly steps: readonly { id: string; isTyped: boolean }[];
}

type Meanings = Record<string, (values: Values) => Json>;

const CONDITIONS: Meanings = {
  true: () => true,
  'params.flag': ({ params }) => params.flag,
  '!params.flag': ({ params }) => !params.flag,
  'item.n > 0': ({ item }) => item.n > 0,
  'index != 1': ({ index }) => index !== 1,
  "steps.ID.status == 'completed'": ({ status }) => status === 'completed',
  "steps.ID.status == 'skipped'": ({ status }) => status === 'skipped',
  'steps.ID.output.n > 0': ({ output }) => output.n > 0,
  'steps.ID.output.list[1].n < 2': ({ output }) => (output.list[1] as Item).n < 2,
};

const LISTS: Meanings = {
  "[{'n': 2}, {'n': 0}]": () => [{ n: 2 }, { n: 0 }],
  'params.list': ({ params }) => params.list,
  'steps.ID.output.list': ({ output }) => output.list,
  'steps.ID.output.list.filter(one, one.n > 0)': ({ output }) => output.list.filter(({ n }) => n > 0),
};

export const UNTIL = 'output.n > 0';

const MEANINGS: Meanings = { ...CONDITIONS, ...LISTS, [UNTIL]: ({ output }) => output.n > 0 };
const NAMED_STEP = /(?<=steps\.)\w+/;

function draw(meanings: Meanings, random: Random, { hasParams, hasItem, steps }: Visible): string {
  const sources = Object.keys(meanings).flatMap((source) => {
    if (source.includes('params')) return hasParams ? source : [];
    if (/item|index/.test(source)) return hasItem ? [source, source] : [];
    if (!source.includes('ID')) return source;
    return steps.flatMap(({ id, isTyped }) => (isTyped || source.includes('status') ? source.replace('ID', id) : []));
  });
  return random.pick(sources);
}

export const drawCondition = (random: Random, visible: Visible): string => draw(CONDITIONS, random, visible);
export const drawList = (random: Random, visible: Visible): string => draw(LISTS, random, visible);

export const stepNamedIn = (source: string): string | undefined => NAMED_STEP.exec(source)?.[0];

/** Undefined if the expression fails. */
export function meaningOf(source: string, values: Values): Json | undefined {
  const meaning = MEANINGS[source.replace(NAMED_STEP, 'ID')];
  if (!meaning) throw new Error(`No plan was drawn with the expression ${source}`);
  try {
    return meaning(values);
  } catch {
    return undefined;
  }
}
