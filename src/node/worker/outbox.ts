/**
 * This node's acts, from signing until their outcome is known. An act is resent until a commit holds it or its leader
 * refuses it. One that must not be lost goes into the agent doc when the leader is away, for any member to carry.
 */
import { SocietyError } from '../../errors.js';
import { type Did, shortDid } from '../../identity/did.js';
import type { Receipt } from '../../operations/shapes.js';
import { type Act, type ActBody, openAct, type Refusal } from '../../protocol/act.js';
import { encode, type Hash, hashOf, PROTOCOL_VERSION, safeParse } from '../../protocol/codec.js';
import type { Commit } from '../../protocol/commit.js';
import { cycleOf, type DocId, docIdOf } from '../../protocol/ids.js';
import { attachmentsOfIntent, type Intent, intentSchema, type Usage } from '../../protocol/intents.js';
import { formatBytes, LIMITS } from '../../protocol/limits.js';
import { type GrantRef, refusalNoteSchema } from '../../protocol/messages.js';
import { inFrames, openSigned, type Signed, signAll } from '../../protocol/signed.js';
import type { Doc } from '../../state/doc.js';
import type { Context } from '../context.js';
import type { AgentLog } from '../leader/agent-log.js';
import type { Ledger } from '../log/ledger.js';
import type { Channel } from '../membership/channel.js';
import type { Presence } from '../membership/presence.js';
import { Alarm } from '../shared/timers.js';

const RESEND_MS = 1_000;
/** A leader that beats but does not answer for this long counts as away. */
const ANSWER_WAIT_MS = 30_000;
const NONCE_BYTES = 12;
const WORTH_QUEUEING: readonly Intent['type'][] = ['submit', 'review', 'release', 'approve', 'deny', 'usage'];

interface Entry {
  readonly id: Hash;
  readonly fields: ActBody;
  readonly intent: Intent;
  readonly body: Uint8Array;
  readonly createdAt: number;
  signed?: Signed;
  sentAt?: number;
  /** Set once it is on its way into the agent doc. */
  queueing?: Promise<void>;
  caller?: { resolve(receipt: Receipt): void; reject(error: unknown): void };
  onRefused?(refusal: Refusal): void;
}

export interface OutboxParts {
  readonly ledger: Ledger;
  readonly channel: Pick<Channel, 'send'>;
  readonly presence: Pick<Presence, 'isLive'>;
  readonly ownDoc: AgentLog;
  /** Hands an act to this node as leader. */
  deliver(act: Act): void;
}

export class Outbox {
  readonly #entries = new Map<Hash, Entry>();
  readonly #alarm: Alarm;
  #closed: SocietyError | undefined;

  constructor(
    private readonly node: Pick<Context, 'identity' | 'clock' | 'entropy' | 'events'>,
    private readonly parts: OutboxParts,
  ) {
    this.#alarm = new Alarm(node.clock, () => this.#dispatch());
  }

  get queuedCount(): number {
    return [...this.#entries.values()].filter(({ queueing }) => queueing).length;
  }

  get unanswered(): { log: ActBody['log']; intent: Intent }[] {
    return [...this.#entries.values()].map(({ fields, intent }) => ({ log: fields.log, intent }));
  }

  /** The grants that waiting acts of these types answer. */
  answering(...types: Intent['type'][]): GrantRef[] {
    return [...this.#entries.values()].flatMap(({ fields, intent }): GrantRef[] =>
      types.includes(intent.type) && 'grant' in intent
        ? [[docIdOf(fields.log, fields.doc), intent.step, intent.grant]]
        : [],
    );
  }

  /**
   * The receipt rejects with the leader's refusal, or with `leader_offline` for an act that is not worth queueing.
   * `onRefused` hears of a refusal however late it comes, even after a receipt that said `queued`.
   */
  send({ log, name }: Doc, intent: Intent, onRefused?: Entry['onRefused']): { id: Hash; receipt: Promise<Receipt> } {
    if (this.#closed) throw this.#closed;
    const { identity, entropy, clock } = this.node;
    const nonce = entropy.bytes(NONCE_BYTES);
    const fields: ActBody = {
      v: PROTOCOL_VERSION,
      room: this.parts.ledger.room,
      log,
      doc: name,
      by: identity.did,
      nonce,
      intent,
    };
    const body = encode(fields);
    if (body.length > LIMITS.actBytes) {
      throw new SocietyError(
        'too_large',
        `The ${intent.type} lists more than fits the limit of ${formatBytes(LIMITS.actBytes)}.`,
      );
    }
    const id = hashOf(body);
    const receipt = new Promise<Receipt>((resolve, reject) => {
      this.#entries.set(id, {
        id,
        fields,
        intent,
        body,
        createdAt: clock.monotonic(),
        caller: { resolve, reject },
        onRefused,
      });
    });
    this.#alarm.within(0);
    return { id, receipt };
  }

  /** Tells a mission what an attempt used, when no result of it will count. Resolves whether or not that is taken. */
  async reportUsage([chain, step, grant]: GrantRef, { cost, tokens }: Usage): Promise<void> {
    const { mission_id, cycle } = cycleOf(chain as DocId) ?? {};
    const mission = mission_id && this.parts.ledger.mission(mission_id);
    if (!mission || !cycle || this.#closed || (cost ?? tokens) === undefined) return;
    await this.send(mission, { type: 'usage', cycle, step, grant, cost, tokens }).receipt.catch(() => {});
  }

  /** Takes up the acts in the agent doc's queue, after a restart or a restore. */
  resumeQueued(): void {
    for (const signed of this.parts.ownDoc.state?.queue.values() ?? []) {
      const act = openAct(signed, this.parts.ledger.room);
      if (act) this.#resume(act, Promise.resolve());
    }
  }

  /** Offers this node's acts again, from commits that a fork dropped. */
  offerAgain(dropped: readonly Commit[]): void {
    // An act is decided afresh, so the refusal that a dropped commit gave it stays behind.
    for (const { refused, ...act } of dropped.flatMap(({ acts }) => acts))
      if (act.by === this.node.identity.did) this.#resume(act);
  }

  /** After a fork of the agent log, which may have dropped what was queued there. */
  queueAgain(): void {
    for (const entry of this.#entries.values()) {
      if (entry.queueing && !this.parts.ownDoc.state?.queue.has(entry.id)) entry.queueing = this.#queue(entry);
    }
  }

  committed({ acts }: Commit): void {
    for (const { id, refused } of acts) this.settle(id, refused);
  }

  receiveRefusal(signed: Signed): void {
    const note = openSigned(refusalNoteSchema, signed, 'refusal', this.parts.ledger.room);
    const entry = note && this.#entries.get(note.act);
    if (entry && note.by === this.#leaderOf(entry)) this.settle(entry.id, note);
  }

  settle(id: Hash, refusal?: Refusal): void {
    const entry = this.#entries.get(id);
    if (!entry) return;
    this.#entries.delete(id);
    if (refusal) entry.onRefused?.(refusal);
    const { fields, intent } = entry;
    if (refusal?.code === 'not_holder' && (intent.type === 'submit' || intent.type === 'review'))
      void this.reportUsage([docIdOf(fields.log, fields.doc), intent.step, intent.grant], intent);
    if (!refusal) entry.caller?.resolve({ state: 'accepted' });
    else if (entry.caller) entry.caller.reject(new SocietyError(refusal.code, refusal.message));
    else if (entry.queueing && intent.type !== 'release' && intent.type !== 'usage') {
      this.node.events.notice('warning', `A queued ${entry.intent.type} was refused. ${refusal.message}`);
    }
    entry.queueing
      ?.then(() => this.parts.ownDoc.write([{ table: 'queue', key: id, value: undefined }]))
      .catch(this.node.events.report);
  }

  /** A member has come, gone or restarted, so what was sent to it may have been lost. */
  reconsider(member: Did): void {
    for (const entry of this.#entries.values()) if (this.#leaderOf(entry) === member) entry.sentAt = undefined;
    if (this.#entries.size > 0) this.#alarm.within(0);
  }

  /** Queues what must not be lost, and rejects the rest. */
  async close(reason: SocietyError): Promise<void> {
    this.#closed = reason;
    this.#alarm.clear();
    this.#signNew();
    for (const entry of [...this.#entries.values()]) this.#stopWaiting(entry, reason);
    await Promise.allSettled([...this.#entries.values()].map(({ queueing }) => queueing));
  }

  #resume({ id, signed, ...fields }: Act, queueing?: Promise<void>): void {
    const intent = safeParse(intentSchema, fields.intent).data;
    if (!intent || this.#entries.has(id)) return;
    this.#entries.set(id, {
      id,
      fields,
      intent,
      body: signed.body,
      signed,
      createdAt: this.node.clock.monotonic(),
      queueing,
    });
    if (this.parts.ledger.logs.hasAct(fields.log, id)) this.settle(id);
    else this.#alarm.within(0);
  }

  #leaderOf({ fields }: Entry): Did | undefined {
    return this.parts.ledger.leaderOf(fields.log);
  }

  #signNew(): void {
    const unsigned = [...this.#entries.values()].filter(({ signed }) => !signed);
    const signed = signAll(
      this.node.identity,
      'act',
      this.parts.ledger.room,
      unsigned.map(({ body }) => body),
    );
    for (const [at, entry] of unsigned.entries()) entry.signed = signed[at];
  }

  #dispatch(): void {
    this.#signNew();
    const now = this.node.clock.monotonic();
    const batches = new Map<Did, Signed[]>();
    for (const entry of [...this.#entries.values()]) {
      if (entry.sentAt !== undefined && now - entry.sentAt < RESEND_MS) continue;
      const leader = this.#leaderOf(entry);
      const isLive = leader !== undefined && this.parts.presence.isLive(leader);
      if (!isLive || now - entry.createdAt > ANSWER_WAIT_MS) this.#stopWaiting(entry);
      if (!isLive || !this.#entries.has(entry.id)) continue;

      entry.sentAt = now;
      const signed = entry.signed as Signed;
      if (leader === this.node.identity.did) this.parts.deliver({ id: entry.id, signed, ...entry.fields });
      else if (batches.has(leader)) batches.get(leader)?.push(signed);
      else batches.set(leader, [signed]);
    }
    for (const [leader, batch] of batches) {
      for (const acts of inFrames(batch)) this.parts.channel.send(leader, { type: 'acts', acts });
    }
    if ([...this.#entries.values()].some(({ sentAt }) => sentAt !== undefined)) this.#alarm.within(RESEND_MS);
  }

  #stopWaiting(entry: Entry, reason?: SocietyError): void {
    if (WORTH_QUEUEING.includes(entry.intent.type)) {
      entry.queueing ??= this.#queue(entry);
      return;
    }
    const leader = shortDid(this.#leaderOf(entry) ?? '');
    const message = `The leader of ${entry.fields.log}, ${leader}, is out of reach. Try again when it is back.`;
    this.#entries.delete(entry.id);
    entry.caller?.reject(reason ?? new SocietyError('leader_offline', message));
  }

  async #queue(entry: Entry): Promise<void> {
    // None is lazy here: whoever carries the act must carry all that it refers to.
    const blobs = attachmentsOfIntent(entry.intent).map(({ cid, size }) => ({ cid, size }));
    try {
      await this.parts.ownDoc.write([{ table: 'queue', key: entry.id, value: entry.signed }], blobs);
      entry.caller?.resolve({ state: 'queued' });
    } catch (error) {
      entry.caller?.reject(error);
    }
    entry.caller = undefined;
  }
}
