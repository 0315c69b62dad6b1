/** Checks a whole store: that commits and blobs match their hashes, and that no record lacks another that it promises. */
import { SocietyError } from '../errors.js';
import { decodeTrusted, type Hash, hashOf } from '../protocol/codec.js';
import type { CommitBody, Head } from '../protocol/commit.js';
import { blobRefOf, chunkCountOf } from '../protocol/content.js';
import type { LogId } from '../protocol/ids.js';
import type { Signed } from '../protocol/signed.js';
import { DamagedStore, recordNamed } from './damage.js';
import type { Base } from './log-snapshots.js';
import { commitKey } from './tails.js';

/** `get` gives the present value without its checksum. The store may be written to during the check. */
export interface Records {
  get(key: string): Uint8Array | undefined;
  entries(): AsyncIterable<readonly [key: string, stored: Uint8Array]>;
}

/** The other records of a room. */
interface Others {
  get(key: string): Uint8Array | undefined;
  /** Throws if it is missing. */
  read(key: string): Uint8Array;
}

/** Of a record in one of a room's tables. Returns whether it agrees with the others. */
type Check = (value: Uint8Array, name: string, others: Others) => boolean;

const bodyOf = (commit: Uint8Array): Uint8Array => decodeTrusted<Signed>(commit).body;

/** The last commit that a log's snapshot stands for. It and those before it need not be stored. */
function baseOf(log: LogId, { get }: Others): Head | undefined {
  const base = get(`bases/${log}`);
  return base && decodeTrusted<Base>(base).head;
}

function hashAt(log: LogId, seq: number, others: Others): Hash {
  const base = baseOf(log, others);
  return base?.seq === seq ? base.hash : hashOf(bodyOf(others.read(`commits/${commitKey(log, seq)}`)));
}

const CHECKS = new Map<string, Check>(
  Object.entries({
    heads(value, _name, others) {
      const { log, seq, hash } = decodeTrusted<Head>(value);
      return hashAt(log, seq, others) === hash;
    },
    commits(value, _name, others) {
      const { log, seq, prev } = decodeTrusted<CommitBody>(bodyOf(value));
      if (!log || others.get(`pruned/${log}`) || seq <= (baseOf(log, others)?.seq ?? 0)) return true;
      return hashAt(log, seq - 1, others) === prev;
    },
    bases: (value, _name, { read }) => read(`log-snapshots/blobs/${decodeTrusted<Base>(value).data.cid}`).length > 0,
    blobs(value, cid, { read }) {
      const chunks: Uint8Array[] = [];
      const size = decodeTrusted<number>(value);
      while (chunks.length < chunkCountOf(size)) chunks.push(read(`chunks/${cid}/${chunks.length}`));
      const found = blobRefOf(Buffer.concat(chunks));
      return found.cid === cid && found.size === size;
    },
    chunks: (_value, name, { read }) => read(`blobs/${name.split('/')[0]}`).length > 0,
  } satisfies Record<string, Check>),
);

function checkRecord(records: Records, key: string): void {
  const [tag, table = '', ...name] = key.split('/');
  const check = CHECKS.get(table);
  const value = check && records.get(key);
  if (!value) return;
  const get = (other: string): Uint8Array | undefined => records.get(`${tag}/${other}`);
  const read = (other: string): Uint8Array => {
    const found = get(other);
    if (!found) throw new DamagedStore(`${recordNamed(`${tag}/${other}`)} is missing`);
    return found;
  };
  try {
    if (check(value, name.join('/'), { get, read })) return;
  } catch (error) {
    // Anything else is the decoder's.
    if (error instanceof SocietyError) throw error;
  }
  throw new DamagedStore(`${recordNamed(key)} does not match the hash that names it`);
}

/** Returns how many records there are. Throws `DamagedStore` at the first fault. */
export async function checkRecords(records: Records): Promise<number> {
  let count = 0;
  for await (const [key] of records.entries()) {
    checkRecord(records, key);
    count++;
  }
  return count;
}
