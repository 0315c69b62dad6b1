/** Checks a whole store: that commits and blobs match their hashes, and that no record lacks another that it promises. */
import { SocietyError } from '../errors.js';
import { decodeTrusted, hashOf } from '../protocol/codec.js';
import type { CommitBody, Head } from '../protocol/commit.js';
import { blobRefOf } from '../protocol/content.js';
import type { Signed } from '../protocol/signed.js';
import { chunkCountOf } from './blobs.js';
import { DamagedStore, recordNamed } from './damage.js';
import { commitKey } from './tails.js';

/** `get` gives the present value without its checksum. The store may be written to during the check. */
export interface Records {
  get(key: string): Uint8Array | undefined;
  entries(): AsyncIterable<readonly [key: string, stored: Uint8Array]>;
}

/** Of a record in a room's table, given a way to read the others in that room. Returns whether they agree. */
type Check = (value: Uint8Array, name: string, read: (key: string) => Uint8Array) => boolean;

const bodyOf = (commit: Uint8Array): Uint8Array => decodeTrusted<Signed>(commit).body;

const CHECKS = new Map<string, Check>(
  Object.entries({
    heads(value, _name, read) {
      const { log, seq, hash } = decodeTrusted<Head>(value);
      return hashOf(bodyOf(read(`commits/${commitKey(log, seq)}`))) === hash;
    },
    commits(value, _name, read) {
      const { log, seq, prev } = decodeTrusted<CommitBody>(bodyOf(value));
      return !log || hashOf(bodyOf(read(`commits/${commitKey(log, seq - 1)}`))) === prev;
    },
    blobs(value, cid, read) {
      const chunks: Uint8Array[] = [];
      const size = decodeTrusted<number>(value);
      while (chunks.length < chunkCountOf(size)) chunks.push(read(`chunks/${cid}/${chunks.length}`));
      const found = blobRefOf(Buffer.concat(chunks));
      return found.cid === cid && found.size === size;
    },
    chunks: (_value, name, read) => read(`blobs/${name.split('/')[0]}`).length > 0,
  } satisfies Record<string, Check>),
);

function checkRecord(records: Records, key: string): void {
  const [tag, table = '', ...name] = key.split('/');
  const check = CHECKS.get(table);
  const value = check && records.get(key);
  if (!value) return;
  const read = (other: string): Uint8Array => {
    const found = records.get(`${tag}/${other}`);
    if (!found) throw new DamagedStore(`${recordNamed(`${tag}/${other}`)} is missing`);
    return found;
  };
  try {
    if (check(value, name.join('/'), read)) return;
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
