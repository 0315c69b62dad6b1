/** Puts the claims to the baseline and to the product. */
import { tell } from '../../../src/cli/terminal/streams.js';
import { type Child, startChild } from '../child.js';
import { median } from '../numbers.js';
import { inScope } from '../scope.js';
import { baselineOf } from './baseline.js';
import type { Run } from './figures.js';
import type { Product, ProductSettings } from './product.js';
import type { Abstract, Claim } from './scifact.js';

const PRODUCT = new URL('./product.ts', import.meta.url);
const RESTARTS = 3;
const CLAIMS_PER_NOTE = 10;

export interface Claims {
  readonly searched: readonly [Claim, ...Claim[]];
  readonly researched: readonly Claim[];
}

/** It keeps no index, so its first search includes building one, from abstracts that are already in memory. */
export function runBaseline(corpus: readonly Abstract[], { searched, researched }: Claims): Run {
  const startMs = performance.now();
  const { search, answer } = baselineOf(corpus);
  search(searched[0].claim);
  return {
    firstSearchMs: performance.now() - startMs,
    searches: searched.map((claim) => ({ claim, docIds: search(claim.claim) })),
    answers: researched.map((claim) => ({ claim, ...answer(claim.claim) })),
  };
}

export async function runProduct(settings: ProductSettings, claims: Claims, signal: AbortSignal): Promise<Run> {
  const inNewProcess = <Value>(use: (product: Child<Product>) => Promise<Value>) =>
    inScope(signal, async (scope) => use(await startChild<Product>(scope, PRODUCT, settings)));
  const searches: Run['searches'][number][] = [];
  const answers: Run['answers'][number][] = [];

  tell('  Searching. The first run also builds the index, which takes many minutes with the models.');
  await inNewProcess(async (product) => {
    for (const claim of claims.searched) searches.push({ claim, ...(await product.call('search', claim.claim)) });
    for (const claim of claims.researched) {
      if (answers.length % CLAIMS_PER_NOTE === 0) tell(`  ${answers.length} of ${claims.researched.length} researched`);
      answers.push({ claim, ...(await product.call('research', claim.claim)) });
    }
  });
  const restartsMs: number[] = [];
  while (restartsMs.length < RESTARTS) {
    restartsMs.push((await inNewProcess((product) => product.call('search', claims.searched[0].claim))).ms);
  }
  return { searches, answers, firstSearchMs: median(restartsMs) };
}
