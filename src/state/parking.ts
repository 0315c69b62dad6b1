/** When a chain in which nothing runs leaves memory. Time is counted in eviction passes, which are a second apart. */
import { SocietyError } from '../errors.js';
import { kindOf } from '../protocol/ids.js';
import { isAtRest } from '../rules/chain/at-rest.js';
import { CHAIN_DOC, type ChainDoc, type Doc } from './doc.js';
import type { ParkedRecord } from './parked-record.js';

/** A larger chain stays longer, so that loading it again is never a large share of the time. */
const RECORDS_PER_PASS = 100;
/** Making a record can take time and memory that grow with the square of this, and it holds up the room's loop. */
const MAX_STEPS = 1_000;

/** The parking of one doc, from its latest change on. */
export class Parking {
  #passes = 0;
  #isRuledOut = false;

  /** Call at each pass. Returns the record once the chain is due, and nothing if it must stay until it changes. */
  next(
    doc: Doc,
    isOwn: boolean,
    recordOf: (doc: ChainDoc) => ParkedRecord | undefined,
  ): ParkedRecord | 'not yet' | undefined {
    // A cycle stays in memory with its mission.
    if (this.#isRuledOut || !doc.is(CHAIN_DOC) || kindOf(doc.log) !== 'chain') return undefined;
    try {
      if (doc.state.graph.size > MAX_STEPS || !isAtRest(doc.state)) return undefined;
      if (this.#passes++ <= Math.floor(doc.crdt.size / RECORDS_PER_PASS)) return 'not yet';
      const record = recordOf(doc);
      if (record) return record;
    } catch (error) {
      // Another leader may have written records that no rule expects, and that must not stop this node.
      if (isOwn || error instanceof SocietyError) throw error;
    }
    this.#isRuledOut = true;
    return undefined;
  }
}
