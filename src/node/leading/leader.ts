/** Answers the acts that are addressed to logs this node leads: each with a commit, or with a signed refusal. */
import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import type { Act, Refusal } from '../../protocol/act.js';
import { encode, type Hash } from '../../protocol/codec.js';
import type { Attachment } from '../../protocol/content.js';
import { docIdOf } from '../../protocol/ids.js';
import { attachmentsOfIntent, intentSchema } from '../../protocol/intents.js';
import { LIMITS } from '../../protocol/limits.js';
import { inFrames, signAll } from '../../protocol/signed.js';
import { decide } from '../../rules/chain/decide.js';
import type { Ledger } from '../../state/ledger.js';
import type { Context } from '../context.js';
import type { BlobExchange } from '../room/blob-exchange.js';
import type { Channel } from '../room/channel.js';
import type { Presence } from '../room/presence.js';
import { ChainSteward } from './chain-steward.js';
import type { Scribe } from './scribe.js';
import type { Turn } from './turn.js';

/** Beyond this, acts are dropped. Their senders try again. */
const MAX_ACTS_WAITING = 20_000;

export interface LeaderParts {
  readonly ledger: Ledger;
  readonly scribe: Scribe;
  readonly presence: Presence;
  readonly exchange: BlobExchange;
  readonly channel: Pick<Channel, 'send'>;
  /** A refusal of one of this node's own acts. */
  refusedOwn(act: Hash, refusal: Refusal): void;
}

type Answer = { readonly act: Act; readonly refusal: Refusal };

export class Leader {
  readonly chains: ChainSteward;
  readonly #inbox = new Map<Hash, Act>();
  readonly #awaitingBlobs = new Set<Hash>();
  /** So that resending an act gets its first answer. Refusals are not stored, or anyone could fill the disk. */
  readonly #refusals = new QuickLRU<Hash, Refusal>({ maxSize: 4096 });
  #isStarted = false;
  #hasTurnComing = false;

  constructor(
    private readonly node: Context,
    private readonly parts: LeaderParts,
  ) {
    this.chains = new ChainSteward(node, parts.ledger, parts.presence, () => this.#wake());
  }

  /** Until this is called, acts pile up and nothing is decided. */
  start(): void {
    this.#isStarted = true;
    this.#wake();
  }

  receive(act: Act): void {
    if (this.parts.ledger.leaderOf(act.log) !== this.node.identity.did || this.#awaitingBlobs.has(act.id)) return;
    if (this.#inbox.size + this.#awaitingBlobs.size >= MAX_ACTS_WAITING) return;
    this.#inbox.set(act.id, act);
    this.#wake();
  }

  #wake(): void {
    if (!this.#isStarted || this.#hasTurnComing) return;
    this.#hasTurnComing = true;
    this.parts.scribe
      .write((turn) => this.#takeTurn(turn))
      .then((answers) => this.#sendRefusals(answers))
      .catch(this.node.events.report);
  }

  #takeTurn(turn: Turn): Answer[] {
    this.#hasTurnComing = false;
    const acts = [...this.#inbox.values()];
    this.#inbox.clear();

    this.chains.open(turn);
    const answers = acts.flatMap((act) => {
      if (this.parts.ledger.logs.hasAct(act.log, act.id)) return [];
      const refusal = this.#refusals.get(act.id) ?? this.#decide(turn, act);
      if (refusal) this.#refusals.set(act.id, refusal);
      return refusal ? { act, refusal } : [];
    });
    this.chains.close(turn);
    return answers;
  }

  /** Returns the refusal, if there is one and no commit carries it. */
  #decide(turn: Turn, act: Act): Refusal | undefined {
    const { ledger, presence, exchange } = this.parts;
    const id = docIdOf(act.log, act.doc);
    const doc = ledger.chain(id);
    if (!doc) return { code: 'not_found', message: `There is no chain ${id}.` };
    const intent = intentSchema.safeParse(act.intent).data;
    if (!intent)
      return { code: 'invalid_input', message: 'The leader cannot read this act. It may run an older release.' };

    const swarm = presence.swarmOf(this.node.identity.did);
    const decision = decide(doc.draft, { id: act.id, by: act.by, intent }, swarm, this.chains.momentOf(turn));
    const refused = decision.refusal && {
      ...decision.refusal,
      message: decision.refusal.message.slice(0, LIMITS.reasonChars),
    };
    if (refused && decision.changes.length === 0) return refused;

    // Blobs are fetched only for an act that would be accepted, which is then decided afresh.
    const blobs = refused ? [] : attachmentsOfIntent(intent);
    if (exchange.hasAll(blobs)) this.chains.apply(turn, doc, decision.changes, { act, refused, blobs });
    else this.#fetchFor(act, blobs).catch(this.node.events.report);
    return undefined;
  }

  async #fetchFor(act: Act, blobs: readonly Attachment[]): Promise<void> {
    this.#awaitingBlobs.add(act.id);
    const hasAll = await this.parts.exchange
      .fetchAll(blobs, [act.by])
      .finally(() => this.#awaitingBlobs.delete(act.id));
    if (hasAll) this.receive(act);
  }

  #sendRefusals(answers: readonly Answer[]): void {
    const { identity } = this.node;
    const notes = new Map<Did, Uint8Array[]>();
    for (const { act, refusal } of answers) {
      if (act.by === identity.did) this.parts.refusedOwn(act.id, refusal);
      else notes.set(act.by, [...(notes.get(act.by) ?? []), encode({ ...refusal, by: identity.did, act: act.id })]);
    }
    for (const [agent, bodies] of notes) {
      for (const refusals of inFrames(signAll(identity, 'refusal', this.parts.ledger.room, bodies))) {
        this.parts.channel.send(agent, { type: 'refusals', refusals });
      }
    }
  }
}
