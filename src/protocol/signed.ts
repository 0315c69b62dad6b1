/**
 * One signature covers a type tag, a room and the Merkle root of up to 64 bodies. Each body travels with its own path
 * to that root, so a busy node signs once per batch and every item can still be checked alone.
 */
import { hash } from 'node:crypto';
import QuickLRU from 'quick-lru';
import { z } from 'zod';
import type { Did } from '../identity/did.js';
import { type Identity, isSignedBy } from '../identity/identity.js';
import { bytesSchema, decode, PROTOCOL_VERSION } from './codec.js';
import { LIMITS } from './limits.js';

export type SignedKind = 'act' | 'commit' | 'beat' | 'refusal' | 'vote' | 'consent' | 'epoch';

const HASH_BYTES = 32;
const MAX_PATH_BYTES = HASH_BYTES * Math.log2(LIMITS.itemsPerSignature);

export const signedSchema = z.object({
  /** DAG-CBOR. Always hashed as received: the decoder accepts more than one spelling of a value. */
  body: bytesSchema,
  /** Sibling hashes from the body up to the root, end to end. */
  path: bytesSchema.refine((path) => path.length % HASH_BYTES === 0 && path.length <= MAX_PATH_BYTES),
  sig: bytesSchema.refine((sig) => sig.length === 64),
});
export type Signed = z.infer<typeof signedSchema>;

// Every body is a CBOR map, and no map starts with this byte, so an inner node cannot pose as a body.
const INNER_NODE = Uint8Array.of(0x01);

const sha256 = (bytes: Uint8Array): Buffer => hash('sha256', bytes, 'buffer');

function parentOf(a: Uint8Array, b: Uint8Array): Buffer {
  return sha256(Buffer.concat(Buffer.compare(a, b) < 0 ? [INNER_NODE, a, b] : [INNER_NODE, b, a]));
}

function statementOf(kind: SignedKind, room: string, root: Buffer): string {
  return `society/${PROTOCOL_VERSION}/${kind}\n${root.toString('hex')}\n${room}`;
}

/** Items of one batch share a signature, which is then checked once. */
const knownGood = new QuickLRU<string, true>({ maxSize: 2048 });

function cacheKey(by: Did, sig: Uint8Array, statement: string): string {
  return by + Buffer.from(sig).toString('latin1') + statement;
}

function signBatch(identity: Identity, kind: SignedKind, room: string, bodies: Uint8Array[]): Signed[] {
  const paths = bodies.map((): Buffer[] => []);
  let level = bodies.map(sha256);
  for (let height = 0; level.length > 1; height++) {
    for (const [leaf, path] of paths.entries()) {
      const sibling = level[(leaf >> height) ^ 1];
      if (sibling) path.push(sibling);
    }
    level = level.flatMap((left, at, nodes) => {
      const right = nodes[at + 1];
      return at % 2 === 1 ? [] : [right ? parentOf(left, right) : left];
    });
  }
  const statement = statementOf(kind, room, level[0] as Buffer);
  const sig = identity.sign(Buffer.from(statement));
  knownGood.set(cacheKey(identity.did, sig, statement), true);
  return bodies.map((body, leaf) => ({ body, path: Buffer.concat(paths[leaf] ?? []), sig }));
}

export function signAll(identity: Identity, kind: SignedKind, room: string, bodies: Uint8Array[]): Signed[] {
  const signed: Signed[] = [];
  for (let at = 0; at < bodies.length; at += LIMITS.itemsPerSignature) {
    signed.push(...signBatch(identity, kind, room, bodies.slice(at, at + LIMITS.itemsPerSignature)));
  }
  return signed;
}

export function signOne(identity: Identity, kind: SignedKind, room: string, body: Uint8Array): Signed {
  return signBatch(identity, kind, room, [body])[0] as Signed;
}

export function isAuthentic({ body, path, sig }: Signed, by: Did, kind: SignedKind, room: string): boolean {
  let root = sha256(body);
  for (let at = 0; at < path.length; at += HASH_BYTES) root = parentOf(root, path.subarray(at, at + HASH_BYTES));
  const statement = statementOf(kind, room, root);
  const key = cacheKey(by, sig, statement);
  if (knownGood.has(key)) return true;
  if (!isSignedBy(by, Buffer.from(statement), sig)) return false;
  knownGood.set(key, true);
  return true;
}

/** A body that names its signer in `by`, if it is well formed and that agent signed it. */
export function openSigned<Body extends { by: Did }>(
  schema: z.ZodType<Body>,
  signed: Signed,
  kind: SignedKind,
  room: string,
): Body | undefined {
  const body = decode(schema, signed.body);
  return body && isAuthentic(signed, body.by, kind, room) ? body : undefined;
}

/** On the wire, with its field names. */
export function sizeOf({ body, path, sig }: Signed): number {
  return body.length + path.length + sig.length + 32;
}

/** Splits items into runs that each fit in one frame. */
export function* inFrames(items: Iterable<Signed>): Generator<Signed[]> {
  let run: Signed[] = [];
  let bytes = 0;
  for (const item of items) {
    if (bytes + sizeOf(item) > LIMITS.commitBytes && run.length > 0) {
      yield run;
      run = [];
      bytes = 0;
    }
    run.push(item);
    bytes += sizeOf(item);
  }
  if (run.length > 0) yield run;
}
