/** Works out what a snapshot of a log holds, and checks what another node says that one holds. */

import { z } from 'zod';
import { SocietyError } from '../errors.js';
import type { Job } from '../job.js';
import type { ActBody } from '../protocol/act.js';
import { decode, decodeTrusted, encode, type Hash, hashOf, safeParse } from '../protocol/codec.js';
import { attachmentsOf, type BlobRef } from '../protocol/content.js';
import { docIdOf, kindOf, type LogId, MAIN_DOC } from '../protocol/ids.js';
import { intentSchema } from '../protocol/intents.js';
import { docsOf, type Snapshot, type SnapshotContent } from '../protocol/snapshot.js';
import { type AgentChange, AgentState } from '../rules/agent/state.js';
import { grantKey } from '../rules/chain/records.js';
import { type LastingRecord, lacks, lastingRecordsIn } from '../rules/knowledge/contributions.js';
import { acceptedFindings } from '../rules/mission/checkpoint.js';
import { Crdt } from './crdt.js';
import { AGENT_DOC, CHAIN_DOC, Doc, type DocType, docTypeOf, MAIN_DOCS } from './doc.js';
import type { DocCache } from './doc-cache.js';

type Docs = Pick<DocCache, 'logs' | 'blobs' | 'chain'>;

/** A snapshot that nobody has signed. */
export interface SnapshotDraft extends Pick<Snapshot, 'head' | 'time' | 'cycle'> {
  readonly content: SnapshotContent;
}

/** These docs are only read, so their client ID is never used. */
const blankOf = ({ tables }: DocType): Crdt => new Crdt(tables, 0);

type Card = SnapshotContent['cards'][number];

function cardsOf(docs: Docs, log: LogId, cycle: number): Card[] {
  const state = docs.chain(docIdOf(log, `${cycle}`))?.state;
  if (!state?.hasHadFindings) return [];
  return acceptedFindings(state, docs.blobs).flatMap(({ node, findings }) => {
    const result = findings.cards?.length ? state.resultOf(node) : undefined;
    const act = result && docs.logs.act(log, result.act);
    const at = state.attempts.get(grantKey(node.id, state.step(node).grant))?.ended_at ?? state.header.created_at;
    return act && !act.refused ? { act: act.signed, at } : [];
  });
}

const intentOnly = z.object({ intent: z.unknown() });

function findingsOf({ act }: Card): BlobRef[] {
  const intent = safeParse(intentSchema, decode(intentOnly, act.body)?.intent).data;
  return intent?.type === 'submit' ? attachmentsOf(intent.findings) : [];
}

/**
 * The log as of the commit numbered `seq`, which in a mission must start a cycle. Undefined if it does not, or if the
 * log is pruned or changes branch meanwhile.
 */
export function* draftSnapshot(docs: Docs, log: LogId, seq: number): Job<SnapshotDraft | undefined> {
  const { logs, blobs } = docs;
  const [base, start, head] = [logs.snapshots.base(log), logs.start(log), logs.storedAt(log, seq)];
  const isUnchanged = (): boolean => logs.start(log) === start && logs.hashAt(log, seq) === head?.hash;
  if (!head || seq < start || kindOf(log) === 'chain') return undefined;
  const before = base && logs.snapshots.content(base);
  const type = MAIN_DOCS[kindOf(log)];
  const main = blankOf(type);
  main.replay(before?.updates.flatMap(({ doc, update }) => (doc === MAIN_DOC ? [update] : [])) ?? []);

  const acts = [...(before?.acts ?? [])];
  let started = { cycle: base?.cycle ?? 0, at: -1, crdt: blankOf(CHAIN_DOC) };
  let time = 0;
  for (let at = start; at <= seq; at++) {
    const [body] = logs.bodiesFrom(log, at);
    if (!body) return undefined;
    time = body.time;
    for (const act of body.acts) if (decodeTrusted<ActBody>(act.body).doc === MAIN_DOC) acts.push(hashOf(act.body));
    for (const { doc, update } of body.updates) {
      const isNewCycle = docTypeOf(log, doc) === CHAIN_DOC && Number(doc) > started.cycle;
      if (isNewCycle) started = { cycle: Number(doc), at, crdt: blankOf(CHAIN_DOC) };
      const crdt = doc === MAIN_DOC ? main : started.at === seq && doc === `${started.cycle}` && started.crdt;
      if (crdt) crdt.replay([update instanceof Uint8Array ? update : blobs.require(update.cid)]);
    }
    yield;
  }
  const cycle = kindOf(log) === 'mission' ? started.cycle : undefined;
  // Each cycle takes a commit to start, so a higher number is a hostile leader's.
  if (cycle !== undefined && (started.at !== seq || cycle - (base?.cycle ?? 0) > seq - start + 1)) return undefined;

  const cards = [...(before?.cards ?? [])];
  const needed = [...main.records().flatMap(type.blobsIn), ...(before?.cards.flatMap(findingsOf) ?? [])];
  for (let earlier = base?.cycle ?? 1; earlier < (cycle ?? 0); earlier++) {
    for (const card of cardsOf(docs, log, earlier)) {
      cards.push(card);
      needed.push(...findingsOf(card));
    }
    yield;
  }
  const updates = [{ doc: MAIN_DOC, update: main.snapshot() }];
  if (cycle) {
    updates.push({ doc: `${cycle}`, update: started.crdt.snapshot() });
    const header = docs.chain(docIdOf(log, `${cycle}`))?.state.header;
    needed.push(...attachmentsOf(header?.plan, header?.params, header?.args));
  }
  const distinct = [...new Map(needed.map(({ cid, size }) => [cid, { cid, size }])).values()];
  const content = { log, updates, acts, cards, blobs: distinct.sort((a, b) => (a.cid < b.cid ? -1 : 1)) };
  return isUnchanged() ? { head, time, cycle, content } : undefined;
}

/** Undefined if `read` throws on what a peer has sent. */
function unlessMalformed<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof SocietyError && error.code === 'storage_failed') throw error;
    return undefined;
  }
}

/** The same for two snapshots of the same commits, though Yjs may encode their docs differently. */
export function fingerprintOf({ head, time, cycle, content }: SnapshotDraft): Hash | undefined {
  return unlessMalformed(() => {
    const updates = content.updates.map(({ doc, update }) => {
      const crdt = blankOf(docTypeOf(head.log, doc) as DocType);
      const records = crdt.read([update]).filter(({ value }) => value !== undefined);
      return { doc, clocks: crdt.stateVector(), records: records.map((record) => hashOf(encode(record))).sort() };
    });
    return hashOf(encode({ head, time, cycle, ...content, updates }));
  });
}

/** Whether the content holds the docs that it should, and each can be loaded with the blobs that are here. */
export function isLoadable({ blobs }: Docs, snapshot: Snapshot, content: SnapshotContent): boolean {
  const { head, charter } = snapshot;
  if (content.updates.map(({ doc }) => doc).join() !== docsOf(snapshot).join()) return false;
  return content.updates.every(({ doc, update }) =>
    unlessMalformed(() => {
      const type = docTypeOf(head.log, doc) as DocType;
      const crdt = blankOf(type);
      crdt.read([update]);
      const records = crdt.records();
      new Doc(type, head.log, doc, crdt, { charter, blobs }, records);
      return records.flatMap(type.blobsIn).every((blob) => blobs.has(blob));
    }),
  );
}

/** What an agent's doc has, and a loadable snapshot of its log lacks. */
export function recordsLackedBy({ updates }: SnapshotContent, held: AgentState): LastingRecord[] {
  const [crdt, state] = [blankOf(AGENT_DOC), new AgentState()];
  state.apply(crdt.read(updates.map(({ update }) => update)) as AgentChange[]);
  return [...lastingRecordsIn(held)].filter((record) => lacks(state, record));
}
