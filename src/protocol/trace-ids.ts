/** A chain's IDs in a trace. They follow from its records, so every member and every later leader has the same ones. */
import { hashOfParts } from './codec.js';
import { cycleOf, type DocId } from './ids.js';

/** The digits of the chain's own ID, so that people can look it up. A mission's cycles share theirs, and are hashed. */
export const traceIdOf = (chain: DocId): string => (cycleOf(chain) ? hashOfParts('trace', chain) : chain).slice(-32);

export const chainSpanId = (chain: DocId): string => hashOfParts('span', chain).slice(-16);

/** The time tells apart two grants of one number, on the two branches of a fork. */
export const attemptSpanId = (chain: DocId, grantKey: string, startedAt: number): string =>
  hashOfParts('span', chain, grantKey, startedAt).slice(-16);

/** In the form of W3C Trace Context, and marked as sampled. */
export const traceparentOf = (chain: DocId, grantKey: string, startedAt: number): string =>
  `00-${traceIdOf(chain)}-${attemptSpanId(chain, grantKey, startedAt)}-01`;
