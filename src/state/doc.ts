import type { z } from 'zod';
import { compiled, parseRecord } from '../protocol/codec.js';
import type { Charter } from '../protocol/commit.js';
import { attachmentsOf, type BlobRef } from '../protocol/content.js';
import { type DocId, docIdOf, kindOf, type LogId, MAIN_DOC } from '../protocol/ids.js';
import { attachmentsOfChanges, attachmentsOfResult } from '../protocol/intents.js';
import { AGENT_TABLES, type AgentChange, AgentState } from '../rules/agent/state.js';
import { readStoredSteps } from '../rules/chain/chain-step.js';
import { linkSteps } from '../rules/chain/graph.js';
import { CHAIN_TABLES, type ChainChange } from '../rules/chain/records.js';
import { ChainState } from '../rules/chain/state.js';
import { MISSION_TABLES, type MissionChange } from '../rules/mission/records.js';
import { MissionState } from '../rules/mission/state.js';
import type { Change, Tables } from '../rules/tables.js';
import type { Blobs } from './blobs.js';
import type { Crdt } from './crdt.js';

interface Model {
  /** A finished doc may leave memory. */
  readonly finished: boolean;
  apply(changes: readonly Change[]): unknown;
}

interface Origin {
  readonly id: DocId;
  readonly charter: Charter;
  readonly blobs: Blobs;
}

export interface DocType<State extends Model = Model> {
  readonly tables: Tables;
  /** The state before any record has been applied, sharing what never changes with `twin`. Throws if it is no such doc. */
  blank(origin: Origin, records: readonly Change[], twin?: State): State;
  /** The blobs that a record cannot be shown without. */
  blobsIn(record: Change): BlobRef[];
}

export const CHAIN_DOC: DocType<ChainState> = {
  tables: CHAIN_TABLES,
  blank({ id, charter, blobs }, records, twin) {
    const header = (records as ChainChange[]).find((record) => record.table === 'header')?.value;
    if (header && twin) return new ChainState(id, charter, header, twin.plan, blobs);
    const plan = header && readStoredSteps(blobs.text(header.plan));
    if (!header || !plan) throw new Error('the chain has no readable plan');
    return new ChainState(
      id,
      charter,
      header,
      linkSteps(plan, () => ({ repo: header.workspace?.repo })),
      blobs,
    );
  },
  blobsIn(change) {
    const record = change as ChainChange;
    switch (record.table) {
      case 'header':
        return attachmentsOf(record.value.params, record.value.args, record.value.rerun?.offers);
      case 'approvals':
        return attachmentsOf(record.value.details);
      case 'decisions':
        return attachmentsOf(record.value.value);
      case 'signals':
        return attachmentsOf(record.value.data);
      case 'results':
        return attachmentsOfResult(record.value).filter(({ lazy }) => !lazy);
      default:
        return [];
    }
  },
};

export const MISSION_DOC: DocType<MissionState> = {
  tables: MISSION_TABLES,
  blank({ id, charter }, records) {
    const header = (records as MissionChange[]).find((record) => record.table === 'header')?.value;
    if (!header) throw new Error('the mission has no header');
    return new MissionState(id, charter, header);
  },
  blobsIn(change) {
    const record = change as MissionChange;
    if (record.table === 'header') return attachmentsOf(record.value.plan, record.value.params, record.value.args);
    if (record.table === 'updates') return attachmentsOfChanges(record.value.changes);
    if (record.table === 'runs') return attachmentsOf(record.value.args);
    if (record.table === 'course') return attachmentsOf(record.value.next_plan);
    return record.table === 'checkpoints' ? attachmentsOf(record.value) : [];
  },
};

export const AGENT_DOC: DocType<AgentState> = {
  tables: AGENT_TABLES,
  blank: () => new AgentState(),
  blobsIn: () => [],
};

export const MAIN_DOCS = { chain: CHAIN_DOC, mission: MISSION_DOC, agent: AGENT_DOC };

export function docTypeOf(log: LogId, name: string): DocType | undefined {
  const kind = kindOf(log);
  if (name === MAIN_DOC) return MAIN_DOCS[kind];
  return kind === 'mission' && /^[1-9]\d*$/.test(name) ? CHAIN_DOC : undefined;
}

/**
 * One Yjs doc of a log. `state` is what has been committed, and is all that anyone is shown. The leader decides against
 * `draft`, which runs ahead of it while commits are on their way to the disk.
 */
export class Doc<State extends Model = Model> {
  readonly id: DocId;
  readonly state: State;
  readonly #origin: Origin;
  #draft: State | undefined;

  constructor(
    readonly type: DocType<State>,
    readonly log: LogId,
    readonly name: string,
    readonly crdt: Crdt,
    { charter, blobs }: Omit<Origin, 'id'>,
    records: readonly Change[],
  ) {
    this.id = docIdOf(log, name);
    this.#origin = { id: this.id, charter, blobs };
    this.state = this.#build(records);
  }

  get draft(): State {
    this.#draft ??= this.#build(this.crdt.records(), this.state);
    return this.#draft;
  }

  /** For when the log has moved on without the draft. */
  dropDraft(): void {
    this.#draft = undefined;
  }

  is<Other extends Model>(type: DocType<Other>): this is Doc<Other> {
    return (this.type as DocType) === type;
  }

  #build(records: readonly Change[], twin?: State): State {
    const state = this.type.blank(this.#origin, records, twin);
    state.apply(records);
    return state;
  }
}

export type ChainDoc = Doc<ChainState>;
export type MissionDoc = Doc<MissionState>;
export type AgentDoc = Doc<AgentState>;

export interface Edit {
  readonly doc: Doc;
  readonly changes: readonly Change[];
}

/** The changes that do not fit their tables. */
export function misfitsIn({ doc, changes }: Edit): Change[] {
  return changes.filter(
    ({ table, value }) => !parseRecord(compiled(doc.type.tables[table] as z.ZodType), value).success,
  );
}

/** An edit's changes under their own types, if it is to a doc of that kind. */
export function chainEdit({ doc, changes }: Edit): { doc: ChainDoc; changes: readonly ChainChange[] } | undefined {
  return doc.is(CHAIN_DOC) ? { doc, changes: changes as ChainChange[] } : undefined;
}

export function missionEdit({
  doc,
  changes,
}: Edit): { doc: MissionDoc; changes: readonly MissionChange[] } | undefined {
  return doc.is(MISSION_DOC) ? { doc, changes: changes as MissionChange[] } : undefined;
}

export function agentEdit({ doc, changes }: Edit): { doc: AgentDoc; changes: readonly AgentChange[] } | undefined {
  return doc.is(AGENT_DOC) ? { doc, changes: changes as AgentChange[] } : undefined;
}
