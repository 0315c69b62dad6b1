/** When a chain in which nothing runs leaves memory. Time is counted in eviction passes, which are a second apart. */
import { kindOf } from '../protocol/ids.js';
import { isAtRest } from '../rules/chain/at-rest.js';
import { CHAIN_DOC, type ChainDoc, type Doc } from './doc.js';

/** A larger chain stays longer, so that loading it again is never a large share of the time. */
const RECORDS_PER_PASS = 100;

/** A cycle stays in memory with its mission. */
export function mayBeParked(doc: Doc): doc is ChainDoc {
  return doc.is(CHAIN_DOC) && kindOf(doc.log) === 'chain' && isAtRest(doc.state);
}

export function isDueForParking({ crdt }: Doc, idlePasses: number): boolean {
  return idlePasses > Math.floor(crdt.size / RECORDS_PER_PASS);
}
