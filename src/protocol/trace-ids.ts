/** A chain's IDs in a trace. They follow from its records, so every member and every later leader has the same ones. */
import { hashOfParts } from './codec.js';
import { cycleOf, type DocId } from './ids.js';

/** The digits of the chain's own ID, so that people can look it up. A mission's cycles share theirs, and are hashed. */
export const traceIdOf = (chain: DocId): string => (cycleOf(chain) ? hashOfParts('trace', chain) : chain).slice(-32);

export const chainSpanId = (chain: DocId): string => hashOfParts('span', chain).slice(-16);

/**
 * Built on the step's idempotency key, which a held step has already, so that a node without traces hashes no more.
 * The time tells apart two grants of one number, on the two branches of a fork.
 */
export function attemptSpanId(idempotencyKey: string, grant: number, startedAt: number): string {
  const sum = BigInt(`0x${idempotencyKey}`) + (BigInt(startedAt) << 20n) + BigInt(grant);
  return BigInt.asUintN(64, sum).toString(16).padStart(16, '0');
}

/** In the form of W3C Trace Context, and marked as sampled. */
export const traceparentOf = (chain: DocId, spanId: string): string => `00-${traceIdOf(chain)}-${spanId}-01`;
