/**
 * One signature covers a type tag, a room and the Merkle root of up to 64 bodies. Each body travels with its own path
 * to that root, so a busy node signs once per batch and every item can still be checked alone.
 */
import QuickLRU from 'quick-lru';
import { z } from 'zod';
import type { Did } from '../identity/did.js';
import { type Identity, isSignedBy } from '../identity/identity.js';
import { bytesSchema, decode, type Hash, hashOf, PROTOCOL_VERSION } from './codec.js';
import { LIMITS } from './limits.js';

export type SignedKind =
  | 'act'
  | 'claim'
  | 'commit'
  | 'beat'
  | 'refusal'
  | 'vote'
  | 'consent'
  | 'epoch'
  | 'statement'
  | 'revocation'
  | 'ending'
  | 'output'
  | 'snapshot';

const HASH_BYTES = 32;
const MAX_PATH_BYTES = HASH_BYTES * Math.log2(LIMITS.itemsPerSignature);

export const signedSchema = z.object({
  /** DAG-CBOR. Always hashed as received, because the decoder accepts more than one encoding of a value. */
  body: bytesSchema,
  /** Sibling hashes from the body up to the root, end to end. */
  path: bytesSchema.refine((path) => path.length % HASH_BYTES === 0 && path.length <= MAX_PATH_BYTES),
  sig: bytesSchema.refine((sig) => sig.length === 64),
});
export type Signed = z.infer<typeof signedSchema>;

/**
 * Hashes two child hashes as hex text. A leaf is a CBOR map, which never starts with a hex digit, so an inner node of
 * the tree cannot be passed off as a leaf.
 */
const parentOf = (a: Hash, b: Hash): Hash => hashOf(a < b ? a + b : b + a);

/** The items of a batch arrive together, and the path of each soon meets a sibling on the path of an earlier one. */
const recentSiblings = new QuickLRU<Hash, { path: string; root: Hash }>({ maxSize: 4 * LIMITS.itemsPerSignature });

/** `path` is in hex. */
function rootAbove(node: Hash, path: string): Hash {
  if (path === '') return node;
  const known = recentSiblings.get(node);
  if (known?.path === path) return known.root;
  const [sibling, rest] = [path.slice(0, 2 * HASH_BYTES), path.slice(2 * HASH_BYTES)];
  const root = rootAbove(parentOf(node, sibling), rest);
  recentSiblings.set(sibling, { path: node + rest, root });
  return root;
}

const hexOf = (bytes: Uint8Array): string => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('hex');

function statementOf(kind: SignedKind, room: string, root: Hash): string {
  return `society/${PROTOCOL_VERSION}/${kind}\n${root}\n${room}`;
}

/** Signatures that are known to be good. The items of one batch share a signature, which is then checked once. */
export class SignatureCache {
  readonly #known = new QuickLRU<string, Uint8Array>({ maxSize: 2048 });

  has(by: Did, statement: string, sig: Uint8Array): boolean {
    const known = this.#known.get(by + statement);
    return known !== undefined && Buffer.compare(known, sig) === 0;
  }

  add(by: Did, statement: string, sig: Uint8Array): void {
    this.#known.set(by + statement, sig);
  }
}

function signBatch(
  identity: Identity,
  kind: SignedKind,
  room: string,
  bodies: Uint8Array[],
  hashes: Hash[],
  cache?: SignatureCache,
): Signed[] {
  const paths = bodies.map(() => '');
  let level = hashes;
  for (let height = 0; level.length > 1; height++) {
    for (let leaf = 0; leaf < paths.length; leaf++) paths[leaf] += level[(leaf >> height) ^ 1] ?? '';
    level = level.flatMap((left, at, nodes) => {
      const right = nodes[at + 1];
      return at % 2 === 1 ? [] : right ? parentOf(left, right) : left;
    });
  }
  const statement = statementOf(kind, room, level[0] as Hash);
  const sig = identity.sign(Buffer.from(statement));
  cache?.add(identity.did, statement, sig);
  return bodies.map((body, leaf) => ({ body, path: Buffer.from(paths[leaf] as string, 'hex'), sig }));
}

/** `hashes` is for a caller that has hashed the bodies already. */
export function signAll(
  identity: Identity,
  kind: SignedKind,
  room: string,
  bodies: Uint8Array[],
  cache?: SignatureCache,
  hashes = bodies.map(hashOf),
): Signed[] {
  const signed: Signed[] = [];
  for (let at = 0; at < bodies.length; at += LIMITS.itemsPerSignature) {
    const end = at + LIMITS.itemsPerSignature;
    signed.push(...signBatch(identity, kind, room, bodies.slice(at, end), hashes.slice(at, end), cache));
  }
  return signed;
}

export function signOne(identity: Identity, kind: SignedKind, room: string, body: Uint8Array): Signed {
  return signAll(identity, kind, room, [body])[0] as Signed;
}

/** `hash` is for a caller that has hashed the body already. */
export function isAuthentic(
  { body, path, sig }: Signed,
  by: Did,
  kind: SignedKind,
  room: string,
  cache?: SignatureCache,
  hash = hashOf(body),
): boolean {
  const statement = statementOf(kind, room, rootAbove(hash, hexOf(path)));
  if (cache?.has(by, statement, sig)) return true;
  if (!isSignedBy(by, Buffer.from(statement), sig)) return false;
  cache?.add(by, statement, sig);
  return true;
}

/** A body that names its signer in `by`, if it is well formed and that agent signed it. */
export function openSigned<Body extends { by: Did }>(
  schema: z.ZodType<Body>,
  signed: Signed,
  kind: SignedKind,
  room: string,
  cache?: SignatureCache,
  hash?: Hash,
): Body | undefined {
  const body = decode(schema, signed.body);
  return body && isAuthentic(signed, body.by, kind, room, cache, hash) ? body : undefined;
}

/** An item's size on the wire, field names included. */
export function sizeOf({ body, path, sig }: Signed): number {
  return body.length + path.length + sig.length + 32;
}

/** Splits items into runs that each fit in one frame. */
export function* runsOf<Item>(items: Iterable<Item>, bytesOf: (item: Item) => number): Generator<Item[]> {
  let run: Item[] = [];
  let bytes = 0;
  for (const item of items) {
    if (bytes + bytesOf(item) > LIMITS.commitBytes && run.length > 0) {
      yield run;
      run = [];
      bytes = 0;
    }
    run.push(item);
    bytes += bytesOf(item);
  }
  if (run.length > 0) yield run;
}

export const inFrames = (items: Iterable<Signed>): Generator<Signed[]> => runsOf(items, sizeOf);
