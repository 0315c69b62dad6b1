import { isDeepStrictEqual } from 'node:util';
import * as Y from 'yjs';
import type { Commit } from '../protocol/commit.js';
import type { Blobs } from './blobs.js';
import { quote, type Report } from './problems.js';
import { RECORDS, type RecordOf, type Table, UNTOUCHED } from './records.js';

export interface Change<Value> {
  readonly before: Value | undefined;
  readonly after: Value;
}

/** One table as of the latest commit, and what that commit changed in it. */
class TableView<Name extends Table> {
  readonly changes = new Map<string, Change<RecordOf<Name>>>();
  readonly #records = new Map<string, RecordOf<Name>>();
  readonly #written = new Set<string>();
  readonly #map: Y.Map<unknown>;

  constructor(
    doc: Y.Doc,
    private readonly name: Name,
  ) {
    this.#map = doc.getMap(name);
    this.#map.observe(({ keysChanged }) => {
      for (const key of keysChanged) if (typeof key === 'string') this.#written.add(key);
    });
  }

  get(key: string): RecordOf<Name> | undefined {
    return this.#records.get(key);
  }

  before(key: string): RecordOf<Name> | undefined {
    return this.changes.has(key) ? this.changes.get(key)?.before : this.get(key);
  }

  /** Takes in what was written since the last call. False if a record is gone or unreadable. */
  refresh(report: Report): boolean {
    this.changes.clear();
    for (const key of this.#written) {
      const before = this.get(key);
      const after = RECORDS[this.name].safeParse(this.#map.get(key)).data as RecordOf<Name> | undefined;
      if (!after) {
        const record = `the record ${quote(key)} in ${this.name}`;
        if (this.#map.has(key)) report('Intact', `${record} is malformed`);
        else report('Final', `${record} was deleted`);
        return false;
      }
      if (isDeepStrictEqual(before, after)) continue;
      this.#records.set(key, after);
      this.changes.set(key, { before, after });
    }
    this.#written.clear();
    return true;
  }
}

/** A chain's Yjs doc, rebuilt one commit at a time. */
export class ChainDoc {
  readonly #doc = new Y.Doc();
  readonly header = new TableView(this.#doc, 'header');
  readonly progress = new TableView(this.#doc, 'progress');
  readonly claims = new TableView(this.#doc, 'claims');
  readonly steps = new TableView(this.#doc, 'steps');
  readonly attempts = new TableView(this.#doc, 'attempts');
  readonly results = new TableView(this.#doc, 'results');
  readonly approvals = new TableView(this.#doc, 'approvals');

  constructor(
    private readonly name: string,
    private readonly blobs: Blobs,
  ) {}

  step(id: string): RecordOf<'steps'> {
    return this.steps.get(id) ?? UNTOUCHED;
  }

  stepBefore(id: string): RecordOf<'steps'> {
    return this.steps.before(id) ?? UNTOUCHED;
  }

  /** The IDs of the steps that the latest commit brought to this status. */
  stepsNewly(status: 'completed' | 'skipped'): string[] {
    const changes = [...this.steps.changes];
    return changes.flatMap(([id, { before, after }]) =>
      after.status === status && before?.status !== status ? id : [],
    );
  }

  /** False if the doc cannot be read from this commit on. */
  advance({ updates }: Commit, report: Report): boolean {
    for (const { doc, update } of updates) {
      if (doc !== this.name) continue;
      const bytes = update instanceof Uint8Array ? update : this.blobs.read(update, report);
      if (!bytes) return false;
      if (!this.#applies(bytes)) {
        report('Intact', 'its Yjs update is corrupt, or builds on one that the log does not hold');
        return false;
      }
    }
    return (Object.keys(RECORDS) as Table[]).every((table) => this[table].refresh(report));
  }

  #applies(update: Uint8Array): boolean {
    try {
      Y.applyUpdate(this.#doc, update);
    } catch {
      return false;
    }
    return !this.#doc.store.pendingStructs && !this.#doc.store.pendingDs;
  }
}
