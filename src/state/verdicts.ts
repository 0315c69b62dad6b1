/** Who approved or denied what. It is kept beside each finished or parked doc, so that listing the verdicts loads none. */
import type { Job } from '../job.js';
import { safeParse } from '../protocol/codec.js';
import { cycleOf, type DocId } from '../protocol/ids.js';
import { intentSchema } from '../protocol/intents.js';
import { BUDGET_ACTION, type RequestRecord } from '../rules/budget/records.js';
import { CHAIN_DOC, type Doc, MISSION_DOC } from './doc.js';
import type { Logs } from './logs.js';
import type { Table } from './store.js';

export interface Verdict {
  readonly id: string;
  readonly mission_id?: string;
  readonly chain_id?: string;
  readonly step_id?: string;
  readonly action: string;
  readonly goal: string;
  readonly status: 'approved' | 'denied';
  readonly asked_at: number;
  readonly decided_by: string;
  readonly decided_at?: number;
  readonly reason?: string;
}

type Request = Omit<RequestRecord, 'details'> & { step?: string; action?: string; reason?: string };

interface Docs {
  doc(id: string): Doc | undefined;
  liveDocs(): Iterable<Doc>;
  readonly summaries: { storedIds(prefix: string): Promise<DocId[]> };
}

export class Verdicts {
  /** Records are never changed, so the commit behind each is read once. */
  readonly #byRecord = new WeakMap<Request, Verdict>();
  /** The finished docs that have any. It is filled when verdicts are first listed. */
  #finished: { byDoc: Map<string, Verdict[]>; loaded: Promise<void> } | undefined;
  /** Finished docs that release 0.1.0 stored, which have no entry in the table. */
  readonly #unread = new Set<string>();

  constructor(
    private readonly table: Table<Verdict[]>,
    private readonly logs: Logs,
    private readonly docs: Docs,
  ) {}

  /** For a doc that is about to leave memory. */
  add(doc: Doc): void {
    const verdicts = this.#of(doc);
    this.table.put(doc.id, verdicts);
    this.#remember(doc.id, verdicts);
  }

  delete(id: DocId): void {
    this.table.delete(id);
    this.#remember(id, []);
  }

  /** Resolves to a job, since it may have many old docs to read. */
  async list(): Promise<Job<Verdict[]>> {
    this.#finished ??= { byDoc: new Map(), loaded: this.#load() };
    await this.#finished.loaded;
    return this.#all(this.#finished.byDoc);
  }

  *#all(finished: ReadonlyMap<string, Verdict[]>): Job<Verdict[]> {
    for (const id of this.#unread) {
      const doc = this.docs.doc(id);
      this.#remember(id, doc ? this.#of(doc) : []);
      yield;
    }
    const byDoc = new Map(finished);
    for (const doc of [...this.docs.liveDocs()]) {
      byDoc.set(doc.id, this.#of(doc));
      yield;
    }
    return [...byDoc.values()].flat();
  }

  async #load(): Promise<void> {
    for (const id of await this.docs.summaries.storedIds('')) this.#unread.add(id);
    for (const [id, verdicts] of await this.table.entries()) if (this.#unread.has(id)) this.#remember(id, verdicts);
  }

  #remember(id: string, verdicts: Verdict[]): void {
    this.#unread.delete(id);
    if (verdicts.length > 0) this.#finished?.byDoc.set(id, verdicts);
    else this.#finished?.byDoc.delete(id);
  }

  #of(doc: Doc): Verdict[] {
    if (!doc.is(CHAIN_DOC) && !doc.is(MISSION_DOC)) return [];
    const { requests, header } = doc.state;
    const all: [string, Request][] = [...requests, ...(doc.is(CHAIN_DOC) ? doc.state.approvals : [])];
    return all.flatMap(([id, request]) => {
      const verdict = this.#byRecord.get(request) ?? this.#read(doc, header.goal, id, request);
      if (verdict) this.#byRecord.set(request, verdict);
      return verdict ?? [];
    });
  }

  #read(doc: Doc, goal: string, id: string, request: Request): Verdict | undefined {
    const { status, decided_by, act, asked_at, step, action = BUDGET_ACTION } = request;
    if ((status !== 'approved' && status !== 'denied') || !decided_by) return undefined;
    const commit = act === undefined ? undefined : this.logs.commitOfAct(doc.log, act);
    const intent = safeParse(intentSchema, commit?.acts.find((one) => one.id === act)?.intent).data;
    // A request to go past a budget does not record why it was denied, so only the act says.
    const reason = intent?.type === 'deny' ? intent.reason : request.reason;
    const place =
      doc.type === CHAIN_DOC ? { chain_id: doc.id, mission_id: cycleOf(doc.id)?.mission_id } : { mission_id: doc.id };
    return {
      ...{ id, ...place, step_id: step, action, goal, status, asked_at, decided_by },
      decided_at: commit?.time,
      reason: status === 'denied' ? reason : undefined,
    };
  }
}
