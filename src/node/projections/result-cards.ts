/**
 * The cards of accepted results, on disk, because finished docs leave memory. It is written in the same batch as the
 * commit that causes it, so a crash cannot leave one without the other.
 */

import type { Did } from '../../identity/did.js';
import { openAct } from '../../protocol/act.js';
import { type Hash, hashOf, safeParse } from '../../protocol/codec.js';
import type { Content } from '../../protocol/content.js';
import { cycleOf, type DocId, docIdOf, type LogId, MAIN_DOC } from '../../protocol/ids.js';
import { intentSchema } from '../../protocol/intents.js';
import { tagOf } from '../../protocol/room.js';
import type { SnapshotContent } from '../../protocol/snapshot.js';
import { grantKey } from '../../rules/chain/records.js';
import { resultCardId, type WrittenCard } from '../../rules/knowledge/cards.js';
import { readFindings } from '../../rules/knowledge/findings.js';
import type { ChainDoc } from '../../state/doc.js';
import type { Store, Table } from '../../state/store.js';
import type { LedgerView } from '../log/ledger.js';
import type { CardJournal } from './card-journal.js';

/** The leader is kept, and trust is judged on reading, since it may differ after a restart. */
export type ResultCard = WrittenCard & { readonly leader: Did };

interface Place {
  readonly chain: string;
  readonly step: string;
}

/** The entries of one log form a list, which a fork can walk without waiting for a scan of the disk. */
interface Entry {
  readonly ids: readonly string[];
  readonly previous?: Place;
}

const HEX_DIGITS = [...'0123456789abcdef'];
/** Decoding this many takes about as long as a slice of indexing. */
const CARDS_PER_READ = 1_000;

const keyOf = ({ chain, step }: Place): string => `${chain}/${step}`;
const nameOf = (content: Content): string => (typeof content === 'string' ? `text ${content}` : `blob ${content.cid}`);

export class ResultCards {
  readonly #cards: Table<ResultCard>;
  readonly #entries: Table<Entry>;
  readonly #lastEntries: Table<Place>;

  constructor(
    store: Store,
    private readonly ledger: LedgerView,
    private readonly journal: CardJournal,
    /** With no card, the one of that ID has gone. */
    private readonly changed: (id: string, card: ResultCard | undefined) => void,
  ) {
    const tag = tagOf(ledger.room);
    this.#cards = store.table(tag, 'cards');
    this.#entries = store.table(tag, 'card-steps');
    this.#lastEntries = store.table(tag, 'card-logs');
  }

  get(id: string): ResultCard | undefined {
    return this.#cards.get(id);
  }

  /** Oldest first. It reads in parts, so that a large pool does not hold up the node. */
  async all(): Promise<ResultCard[]> {
    const cards: ResultCard[] = [];
    // IDs are hashes, so one 256th of them tells how many there are.
    const isLarge = 16 * (await this.#cards.entries('card_00')).length > CARDS_PER_READ;
    const parts = isLarge ? HEX_DIGITS.flatMap((first) => HEX_DIGITS.map((second) => first + second)) : HEX_DIGITS;
    for (const part of parts) {
      for (const [, card] of await this.#cards.entries(`card_${part}`)) cards.push(card);
    }
    return cards.sort((a, b) => a.created_at - b.created_at);
  }

  /** Takes in the cards of a step that has completed. Calling it again does nothing. */
  notice(doc: ChainDoc, step: string): void {
    const place = { chain: doc.id, step };
    const entry = this.#entries.get(keyOf(place));
    const act = acceptedResult(doc, step)?.act;
    const isCurrent = entry?.ids[0] === (act && resultCardId(act, 0));
    if (!isCurrent) this.#replace(doc.log, place, entry, this.#cardsOf(doc, step));
  }

  /** After a fork, which may have dropped a result, its acceptance or its whole doc, or after skipping to a snapshot. */
  recheck(log: LogId): void {
    const base = this.ledger.logs.snapshots.base(log);
    for (let place = this.#lastEntries.get(log); place; ) {
      const entry = this.#entries.require(keyOf(place));
      if ((cycleOf(place.chain as DocId)?.cycle ?? 0) >= (base?.cycle ?? 0)) {
        const doc = this.ledger.chain(place.chain);
        this.#replace(log, place, entry, doc ? this.#cardsOf(doc, place.step) : []);
      }
      place = entry.previous;
    }
    for (const card of base ? this.ledger.logs.snapshots.content(base).cards : []) this.#takeFromSnapshot(log, card);
  }

  /** That the result was accepted is the leader's word. What it says is the agent's. */
  #takeFromSnapshot(log: LogId, { act: signed, at: created_at }: SnapshotContent['cards'][number]): void {
    const { blobs, room } = this.ledger;
    if (this.get(resultCardId(hashOf(signed.body), 0))) return;
    const act = openAct(signed, room);
    const intent = safeParse(intentSchema, act?.intent).data;
    if (act?.log !== log || intent?.type !== 'submit' || intent.status !== 'completed' || !intent.findings) return;
    if (typeof intent.findings !== 'string' && !blobs.has(intent.findings)) return;
    const chain_id = docIdOf(log, act.doc);
    const source = { chain_id, step_id: intent.step, ...cycleOf(chain_id) };
    const shared = { author: act.by, leader: this.ledger.leaderOf(log) as Did, created_at, source };
    const { cards = [] } = readFindings(blobs.text(intent.findings)) ?? {};
    const place = { chain: chain_id, step: intent.step };
    const written = cards.map((card, index) => ({ ...card, id: resultCardId(act.id, index), ...shared }));
    this.#replace(log, place, this.#entries.get(keyOf(place)), written);
  }

  #replace(log: LogId, place: Place, entry: Entry | undefined, cards: readonly ResultCard[]): void {
    if (!entry && cards.length === 0) return;
    const ids = new Set(cards.map(({ id }) => id));
    this.#entries.put(keyOf(place), { ids: [...ids], previous: entry ? entry.previous : this.#lastEntries.get(log) });
    if (!entry) this.#lastEntries.put(log, place);

    const gone = entry?.ids.filter((old) => !ids.has(old)) ?? [];
    // The same result can be accepted on both branches of a fork, at different times.
    const fresh = cards.filter((card) => !entry || this.get(card.id)?.created_at !== card.created_at);
    this.journal.append([...gone, ...fresh.map(({ id }) => id)]);
    for (const id of gone) {
      this.#cards.delete(id);
      this.changed(id, undefined);
    }
    for (const card of fresh) {
      this.#cards.put(card.id, card);
      this.changed(card.id, card);
    }
  }

  #cardsOf(doc: ChainDoc, step: string): ResultCard[] {
    const { blobs } = this.ledger;
    const result = acceptedResult(doc, step);
    if (!result || (typeof result.findings !== 'string' && !blobs.has(result.findings))) return [];
    const { cards = [] } = readFindings(blobs.text(result.findings)) ?? {};
    const author = cards.length > 0 && this.#signerOf(doc, step, result);
    if (!author) return [];

    const attempt = doc.state.attempts.get(grantKey(step, result.grant));
    const shared = {
      author,
      leader: this.ledger.leaderOf(doc.log) as Did,
      created_at: attempt?.ended_at ?? doc.state.header.created_at,
      source: {
        chain_id: doc.id,
        step_id: step,
        ...(doc.name !== MAIN_DOC && { mission_id: doc.log, cycle: Number(doc.name) }),
      },
    };
    return cards.map((card, index) => ({ ...card, id: resultCardId(result.act, index), ...shared }));
  }

  /** The leader wrote the record, so it is believed only as far as the agent's own act bears it out. */
  #signerOf(doc: ChainDoc, step: string, result: AcceptedResult): Did | undefined {
    const act = this.ledger.logs.act(doc.log, result.act);
    const intent = safeParse(intentSchema, act?.intent).data;
    if (!act || act.refused || act.doc !== doc.name || intent?.type !== 'submit') return undefined;
    const isThisResult = intent.step === step && intent.grant === result.grant && intent.status === 'completed';
    const isAsSigned = intent.findings !== undefined && nameOf(intent.findings) === nameOf(result.findings);
    return isThisResult && isAsSigned ? act.by : undefined;
  }
}

interface AcceptedResult {
  readonly act: Hash;
  readonly grant: number;
  readonly findings: Content;
}

function acceptedResult({ state }: ChainDoc, step: string): AcceptedResult | undefined {
  const node = state.graph.get(step);
  if (!node || state.step(node).status !== 'completed') return undefined;
  const result = state.resultOf(node);
  return result?.findings ? { act: result.act, grant: state.step(node).grant, findings: result.findings } : undefined;
}
