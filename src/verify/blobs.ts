import type { Commit } from '../protocol/commit.js';
import { type Attachment, type BlobRef, blobRefOf, type Content, sizeOfContent } from '../protocol/content.js';
import { type Json, parseValue } from '../values/json.js';
import { misfitOf, type ValueSchema } from '../values/schema.js';
import type { History } from './history.js';
import type { Report } from './problems.js';

export function attachmentsOfCommit({ blobs, updates }: Commit): Attachment[] {
  return [...blobs, ...updates.flatMap(({ update }) => (update instanceof Uint8Array ? [] : [update]))];
}

/** A value, with the size and the depth of its JSON text. */
export interface Measured {
  readonly value: Json;
  readonly bytes: number;
  readonly depth: number;
}

function depthOf(value: Json): number {
  if (typeof value !== 'object' || value === null) return 0;
  return 1 + Object.values(value).reduce<number>((deepest, part) => Math.max(deepest, depthOf(part)), 0);
}

const ANYTHING: ValueSchema = {};

/** A history's blobs, each hashed once. Many records may name one large blob, so what is made of it is kept too. */
export class Blobs {
  readonly #actualCids = new Map<string, string | undefined>();
  readonly #values = new Map<string, Omit<Measured, 'bytes'> | undefined>();
  readonly #misfits = new WeakMap<ValueSchema, Map<string, string | undefined>>();

  constructor(private readonly history: History) {}

  /** Whether the blob is there and matches its CID. */
  check({ cid, lazy }: Attachment, report: Report): boolean {
    if (!this.#actualCids.has(cid)) {
      const bytes = this.history.blob(cid);
      this.#actualCids.set(cid, bytes && blobRefOf(bytes).cid);
    }
    const actual = this.#actualCids.get(cid);
    if (actual === cid) return true;
    if (actual) report('Intact', `the blob ${cid} does not match its CID`);
    else if (!lazy) report('Intact', `the blob ${cid} is missing`);
    return false;
  }

  read(ref: BlobRef, report: Report): Uint8Array | undefined {
    return this.check(ref, report) ? this.history.blob(ref.cid) : undefined;
  }

  text(content: Content, report: Report): string | undefined {
    if (typeof content === 'string') return content;
    const bytes = this.read(content, report);
    // A BOM stays, as it does for the leader, to whom it makes the text no JSON.
    return bytes && new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
  }

  /** Nothing if it is missing, is not JSON, or is nested too deeply. */
  json(content: Content, report: Report): Measured | undefined {
    const cid = typeof content === 'string' ? undefined : content.cid;
    let parsed = cid === undefined ? undefined : this.#values.get(cid);
    if (cid === undefined || !this.#values.has(cid)) {
      const value = parseValue(this.text(content, report) ?? '');
      parsed = value === undefined ? undefined : { value, depth: depthOf(value) };
      if (cid !== undefined) this.#values.set(cid, parsed);
    }
    return parsed && { ...parsed, bytes: sizeOfContent(content) };
  }

  /** Why it is not JSON that fits the schema. Most outputs are never read again, so only the answer is kept. */
  misfit(content: Content, schema = ANYTHING, name: string, report: Report): string | undefined {
    const find = (): string | undefined => {
      const value = parseValue(this.text(content, report) ?? '');
      if (value === undefined) return `${name}: is not JSON, or is nested too deeply`;
      return schema === ANYTHING ? undefined : misfitOf(schema, value, name);
    };
    if (typeof content === 'string') return find();
    const known = this.#misfits.get(schema) ?? new Map<string, string | undefined>();
    this.#misfits.set(schema, known);
    if (!known.has(content.cid)) known.set(content.cid, find());
    return known.get(content.cid);
  }
}
