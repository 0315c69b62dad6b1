import { count } from '../../counts.js';
import type { Refusal } from '../../protocol/act.js';
import { encode, hashOf, PROTOCOL_VERSION } from '../../protocol/codec.js';
import {
  type Branch,
  type Charter,
  type Commit,
  type CommitBody,
  type CommittedAct,
  type Head,
  headOf,
  lastingBlobsOf,
  logIdOf,
  successionIn,
} from '../../protocol/commit.js';
import type { Attachment } from '../../protocol/content.js';
import type { Ending } from '../../protocol/ending.js';
import { type LogId, MAIN_DOC } from '../../protocol/ids.js';
import { LIMITS } from '../../protocol/limits.js';
import { type Signed, sizeOf } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import type { Replacement } from '../../protocol/statements.js';
import { bundlesOf } from '../../protocol/superseded.js';
import type { Change } from '../../rules/tables.js';
import type { Crdt } from '../../state/crdt.js';
import { Doc, type DocType, type Edit, MAIN_DOCS } from '../../state/doc.js';
import { outcomeIn } from '../../state/outcomes.js';
import type { LedgerView } from '../log/ledger.js';

/** A commit is ended once its acts and list of blobs reach this, which leaves room for one more and for the updates. */
const LISTED_BYTES_PER_COMMIT = 256 * 1024;
const BYTES_PER_BLOB_LISTED = 90;

export interface Cause {
  readonly act?: CommittedAct;
  readonly refused?: Refusal;
  /** Blobs that the changes refer to, which this node must hold. */
  readonly blobs?: readonly Attachment[];
  readonly replacements?: readonly Replacement[];
}

/** A commit that is still being filled. Of several changes to one record it keeps the last. */
interface OpenCommit {
  readonly acts: CommittedAct[];
  readonly blobs: Map<string, Attachment>;
  readonly changes: Map<Doc, Map<string, Change>>;
  replacements?: Map<Signed | undefined, Replacement>;
  listedBytes: number;
}

type Fields = Omit<CommitBody, 'v' | 'room' | 'by' | 'time' | 'acts'>;

interface Written {
  readonly commit: Omit<Commit, 'signed'>;
  readonly body: Uint8Array;
  readonly edits: Edit[];
}

export interface Staged {
  readonly commit: Commit;
  readonly edits: Edit[];
}

/** A blob is lazy only if it is so for all who name it. */
function listBlob(blobs: Map<string, Attachment>, blob: Attachment): void {
  if (!blob.lazy || !blobs.has(blob.cid)) blobs.set(blob.cid, blob);
}

/** Everything that this node decides in one iteration of a room's loop. It is signed once, and synced once. */
export class Batch {
  readonly #accepted = new Set<string>();
  readonly #open = new Map<LogId, OpenCommit>();
  readonly #heads = new Map<LogId, Head>();
  readonly #consents = new Map<LogId, Signed>();
  readonly #written: Written[] = [];

  constructor(
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    /** Wall time. */
    readonly now: number,
  ) {}

  /** Starts a log. Its doc can be changed from the next batch on. */
  create(charter: Charter, changes: Change[], blobs: Attachment[]): Doc {
    const type: DocType = MAIN_DOCS[charter.kind];
    const crdt = this.ledger.newCrdt(type);
    const updates = [this.#updateOf(MAIN_DOC, crdt, changes)];
    const first = this.#encode({ term: 0, seq: 0, charter, blobs, updates }, []);
    const doc = new Doc(type, first.commit.log, MAIN_DOC, crdt, { charter, blobs: this.ledger.blobs }, changes);
    this.#append({ edits: [{ doc, changes }], ...first });
    return doc;
  }

  /** Applies changes to a doc's draft, and returns what that returns. */
  record<State extends Doc['state']>(
    doc: Doc<State>,
    changes: readonly Change[],
    { act, refused, blobs = [], replacements = [] }: Cause = {},
  ): ReturnType<State['apply']> {
    const applied = doc.draft.apply(changes) as ReturnType<State['apply']>;
    if (changes.length === 0 && !act) return applied;
    const isFull = (this.#open.get(doc.log)?.listedBytes ?? 0) >= LISTED_BYTES_PER_COMMIT;
    if (isFull && (act || blobs.length > 0)) this.#endCommits([doc.log]);

    const open = this.#openCommitOf(doc.log, blobs);
    if (act) {
      if (!refused) this.#accepted.add(act.id);
      open.acts.push(refused ? { ...act, refused } : act);
      open.listedBytes += sizeOf(act.signed) + (refused?.message.length ?? 0);
    }
    for (const replacement of replacements) {
      open.replacements = (open.replacements ?? new Map()).set(replacement.line.at(-1), replacement);
      for (const signed of replacement.line) open.listedBytes += sizeOf(signed);
    }
    if (changes.length > 0) {
      this.ledger.pin(doc);
      this.#note(open, doc, changes);
    }
    return applied;
  }

  /** Starts a doc in a log, in the same commit as what was just recorded there. It can be changed from the next batch on. */
  add(type: DocType, log: LogId, name: string, changes: Change[], blobs: Attachment[]): void {
    const origin = { charter: this.ledger.logs.charter(log) as Charter, blobs: this.ledger.blobs };
    this.#note(
      this.#openCommitOf(log, blobs),
      new Doc(type, log, name, this.ledger.newCrdt(type), origin, changes),
      changes,
    );
  }

  /** What is recorded next in this log goes in a new commit. */
  startCommit(log: LogId): void {
    if (this.#open.has(log)) this.#endCommits([log]);
  }

  /** It takes effect after everything else in the batch. */
  handOver(log: LogId, consent: Signed): void {
    this.#consents.set(log, consent);
  }

  openTerm(log: LogId, term: number, votes: Signed[]): void {
    this.#appendBare({ ...this.#next(log), term, votes });
  }

  /** Keeps a branch that lost a fork in the log, with every blob of its own. */
  supersede(branch: Branch): void {
    for (const { bytes, commits } of bundlesOf(branch)) {
      const supersedes = this.ledger.blobs.put(bytes);
      const blobs = new Map<string, Attachment>([[supersedes.cid, supersedes]]);
      for (const blob of commits.flatMap(lastingBlobsOf)) listBlob(blobs, blob);
      this.#appendBare({ ...this.#next(branch[0].log), supersedes, blobs: [...blobs.values()] });
    }
  }

  /** Call once all that is carried over from the branch has been recorded. */
  resolve(branch: Branch): void {
    const [{ log, seq }] = branch;
    this.startCommit(log);
    const next = this.#next(log);
    const resolutions = Math.max(next.resolutions ?? 0, branch.at(-1)?.resolutions ?? 0) + 1;
    this.#appendBare({ ...next, resolutions, resolves: seq });
  }

  hasAccepted(act: string): boolean {
    return this.#accepted.has(act);
  }

  hasWrittenTo(log: LogId): boolean {
    return this.#open.has(log) || this.#heads.has(log);
  }

  /** The batch's commits, in order, under as few signatures as possible. */
  seal(): Staged[] {
    this.#endCommits([...this.#open.keys()]);
    for (const [log, consent] of this.#consents) {
      const next = this.#next(log);
      this.#appendBare({ ...next, handovers: (next.handovers ?? 0) + 1, consent });
    }
    const signed = this.signer.signAll(
      'commit',
      this.#written.map(({ body }) => body),
      this.#written.map(({ commit }) => commit.hash),
    );
    return this.#written.map(({ commit, edits }, at) => ({
      commit: { signed: signed[at] as Signed, ...commit },
      edits,
    }));
  }

  #openCommitOf(log: LogId, blobs: readonly Attachment[]): OpenCommit {
    const open: OpenCommit = this.#open.get(log) ?? { acts: [], blobs: new Map(), changes: new Map(), listedBytes: 0 };
    this.#open.set(log, open);
    open.listedBytes += blobs.length * BYTES_PER_BLOB_LISTED;
    for (const blob of blobs) listBlob(open.blobs, blob);
    return open;
  }

  #note(open: OpenCommit, doc: Doc, changes: readonly Change[]): void {
    const latest = open.changes.get(doc) ?? new Map<string, Change>();
    open.changes.set(doc, latest);
    for (const change of changes) latest.set(`${change.table} ${change.key}`, change);
  }

  /** The endings that these commits hold share a signature. */
  #endCommits(logs: readonly LogId[]): void {
    const closed = logs.map((log) => this.#close(log));
    const ended = closed.filter(({ ending }) => ending);
    const signed = this.signer.signAll(
      'ending',
      ended.map(({ ending }) => encode(ending)),
    );
    for (const [at, { fields }] of ended.entries()) fields.ending = signed[at];
    for (const { fields, acts, edits } of closed) this.#append({ edits, ...this.#encode(fields, acts) });
  }

  #close(log: LogId): { fields: Fields; acts: CommittedAct[]; edits: Edit[]; ending?: Ending } {
    const { acts, blobs, changes, replacements } = this.#open.get(log) as OpenCommit;
    this.#open.delete(log);
    const edits = [...changes].map(([doc, latest]) => ({ doc, changes: [...latest.values()] }));
    const updates = edits.map(({ doc, changes }) => this.#updateOf(doc.name, doc.crdt, changes));
    const fields = Object.assign(this.#next(log), { blobs: [...blobs.values()], updates });
    if (replacements) fields.replacements = [...replacements.values()];
    const outcome = outcomeIn(edits.find(({ doc }) => doc.name === MAIN_DOC)?.changes ?? []);
    return { fields, acts, edits, ending: outcome && { by: this.signer.did, log, seq: fields.seq, ...outcome } };
  }

  /** An empty commit in the log's next place. */
  #next(log: LogId): Fields {
    const { handovers, resolutions, term, seq, hash } = this.#heads.get(log) ?? (this.ledger.logs.tip(log) as Head);
    return {
      log,
      handovers: handovers || undefined,
      resolutions,
      term,
      seq: seq + 1,
      prev: hash,
      blobs: [],
      updates: [],
    };
  }

  #appendBare(fields: Fields): void {
    this.#append({ ...this.#encode(fields, []), edits: [] });
  }

  #append(written: Written): void {
    this.#heads.set(written.commit.log, headOf(written.commit));
    this.#written.push(written);
    count('commits');
  }

  #updateOf(doc: string, crdt: Crdt, changes: readonly Change[]): CommitBody['updates'][number] {
    const update = crdt.write(changes);
    return { doc, update: update.length > LIMITS.inlineUpdateBytes ? this.ledger.blobs.put(update) : update };
  }

  #encode(fields: Fields, acts: CommittedAct[]): Omit<Written, 'edits'> {
    const content = {
      v: PROTOCOL_VERSION,
      room: this.ledger.room,
      by: this.signer.did,
      time: this.now,
      ...fields,
    } as const;
    const body = encode({
      acts: acts.map(({ signed, refused, regrant }) => ({ refused, regrant, ...signed })),
      ...content,
    });
    const hash = hashOf(body);
    const log = fields.log ?? logIdOf(content, fields.charter as Charter, hash);
    return { commit: Object.assign(content, successionIn(content, log), { log, hash, acts }), body };
  }
}
