/**
 * This node's acts, from signing until their outcome is known. An act is resent until a commit holds it or its leader
 * refuses it. One that must not be lost is queued in the agent doc when the leader is away, for any member to carry.
 */
import { SocietyError } from '../../errors.js';
import { type Did, shortDid } from '../../identity/did.js';
import type { Receipt } from '../../operations/shapes.js';
import type { Act, ActBody, Refusal } from '../../protocol/act.js';
import { encode, type Hash, hashOf, PROTOCOL_VERSION, safeParse } from '../../protocol/codec.js';
import type { Commit } from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import { cycleOf, type DocId, docIdOf } from '../../protocol/ids.js';
import { attachmentsOfIntent, type Intent, intentSchema, mayRevive, type Usage } from '../../protocol/intents.js';
import { formatBytes, LIMITS } from '../../protocol/limits.js';
import { type GrantRef, refusalNoteSchema } from '../../protocol/messages.js';
import { inFrames, type Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import { hasDeputies, majorityOf } from '../../protocol/succession.js';
import type { AgentChange } from '../../rules/agent/state.js';
import { isOfAnotherBranch } from '../../rules/chain/attempts.js';
import { grantKey } from '../../rules/chain/records.js';
import { alreadyGiven, isResponse, isSameResponse, type Response, subjectOf } from '../../rules/chain/responses.js';
import { RECOVERING } from '../../rules/chain/waiting.js';
import type { Doc } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';
import type { Entropy } from '../ports/index.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';

const RESEND_MS = 1_000;
/** A leader that beats but does not answer for this long counts as away. */
const ANSWER_WAIT_MS = 30_000;
const NONCE_BYTES = 12;
const WORTH_QUEUEING: readonly Intent['type'][] = [
  'submit',
  'review',
  'release',
  'approve',
  'deny',
  'answer',
  'signal',
  'run',
  'usage',
  'transcript',
];

export interface Caller {
  resolve(receipt: Receipt): void;
  /** With the leader's refusal, or with `leader_offline` for an act that is not worth queueing. */
  reject(error: SocietyError): void;
}

function both(...callers: [Caller, Caller]): Caller {
  return {
    resolve(receipt) {
      for (const caller of callers) caller.resolve(receipt);
    },
    reject(error) {
      for (const caller of callers) caller.reject(error);
    },
  };
}

/** Gives the intent to send in place of one that was refused, however late that happens. */
export type Fallback = (refusal: Refusal) => Intent | undefined;

interface Entry {
  readonly id: Hash;
  readonly fields: ActBody;
  readonly intent: Intent;
  readonly body: Uint8Array;
  readonly createdAt: number;
  readonly fallback?: Fallback;
  signed?: Signed;
  sentAt?: number;
  /** Set once it is on its way into the agent doc. */
  isQueued?: boolean;
  caller?: Caller;
}

export interface Dispatched {
  /** Acts for logs that this node leads. */
  readonly local: Act[];
  /** Changes to the queue in this node's agent doc, in order. */
  readonly queue: { change: AgentChange; blobs: BlobRef[] }[];
}

export class Outbox {
  readonly #entries = new Map<Hash, Entry>();
  /** The entries that respond to a request or question, by its ID. */
  readonly #responses = new Map<string, Hash>();
  readonly #queueChanges: Dispatched['queue'] = [];
  readonly #due: Timer;
  #closed: SocietyError | undefined;

  constructor(
    private readonly ready: Ready,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly entropy: Entropy,
  ) {
    this.#due = ready.timer();
  }

  get queuedCount(): number {
    return [...this.#entries.values()].filter(({ isQueued }) => isQueued).length;
  }

  /** Results and verdicts that their leader has not taken, and that are not queued for it either. */
  get resultsUnderWay(): number {
    const isResult = ({ type }: Intent): boolean => type === 'submit' || type === 'review';
    return [...this.#entries.values()].filter(({ intent, isQueued }) => isResult(intent) && !isQueued).length;
  }

  get unanswered(): { log: ActBody['log']; intent: Intent }[] {
    return [...this.#entries.values()].map(({ fields, intent }) => ({ log: fields.log, intent }));
  }

  /** This node's response to a request or question, while it is queued for an absent leader. */
  queuedResponse(subject: string): Response | undefined {
    const entry = this.#responseTo(subject);
    return entry?.isQueued ? entry.intent : undefined;
  }

  /** The grants that waiting acts of these types answer. One whose text was lost to a damaged disk may never be taken. */
  answering(...types: Intent['type'][]): GrantRef[] {
    return [...this.#entries.values()].flatMap(({ fields, intent, isQueued }): GrantRef[] =>
      types.includes(intent.type) && 'grant' in intent && (!isQueued || this.#hasBlobsOf(intent))
        ? [[docIdOf(fields.log, fields.doc), intent.step, intent.grant]]
        : [],
    );
  }

  /** Like `send`, but a leader would take the first response to a request, so a later one that differs is refused. */
  respond(doc: Pick<Doc, 'log' | 'name'>, response: Response, caller: Caller): void {
    const earlier = this.#responseTo(subjectOf(response));
    if (!earlier) this.send(doc, response, caller);
    else if (!isSameResponse(earlier.intent, response))
      caller.reject(new SocietyError('invalid_state', alreadyGiven(earlier.intent)));
    else if (!earlier.caller) caller.resolve({ state: 'queued' });
    else earlier.caller = both(earlier.caller, caller);
  }

  /** Returns the act's ID. */
  send({ log, name }: Pick<Doc, 'log' | 'name'>, intent: Intent, caller?: Caller, fallback?: Fallback): Hash {
    const { did: by, room } = this.signer;
    const nonce = this.entropy.bytes(NONCE_BYTES);
    const fields: ActBody = { v: PROTOCOL_VERSION, room, log, doc: name, by, nonce, intent };
    const body = encode(fields);
    const id = hashOf(body);
    this.#add({ id, fields, intent, body, createdAt: this.ready.time.monotonic(), caller, fallback });
    this.#due.within(0);
    if (body.length > LIMITS.actBytes) {
      const message = `The ${intent.type} lists more than fits the limit of ${formatBytes(LIMITS.actBytes)}.`;
      this.settle(id, { code: 'too_large', message });
    }
    return id;
  }

  /** Tells the leader what an attempt used, when no result of it will count. */
  reportUsage([chain, step, grant]: GrantRef, { cost, tokens }: Usage, caller?: Caller): void {
    const { mission_id, cycle } = cycleOf(chain as DocId) ?? {};
    const doc = this.ledger.doc(mission_id ?? chain);
    if (!doc || (cost ?? tokens) === undefined) caller?.resolve({ state: 'accepted' });
    else this.send(doc, { type: 'usage', cycle, step, grant, cost, tokens }, caller);
  }

  /** Makes the entries and the agent doc's queue agree, after a restart, a restore or a fork. */
  reconcileQueue(): void {
    const queue = this.ledger.agent(this.signer.did)?.state.queue;
    for (const entry of this.#entries.values()) if (entry.isQueued && !queue?.has(entry.id)) this.#queue(entry);
    for (const act of this.signer.openActs(queue?.values() ?? [])) this.#resume(act);
  }

  committed({ acts }: Commit): void {
    for (const { id, refused } of acts) this.settle(id, refused);
  }

  /** For changes to this node's own agent doc that are on the disk. */
  queued(changes: readonly AgentChange[]): void {
    for (const { table, key, value } of changes) {
      const entry = table === 'queue' && value ? this.#entries.get(key) : undefined;
      entry?.caller?.resolve({ state: 'queued' });
      if (entry) entry.caller = undefined;
    }
  }

  receiveRefusal(signed: Signed): void {
    const note = this.signer.open(refusalNoteSchema, 'refusal', signed);
    const entry = note && this.#entries.get(note.act);
    if (!entry || note.by !== this.#leaderOf(entry)) return;
    // A leader that was restored may not know yet of a grant that it made. The act is sent again until the two agree.
    if (note.code !== 'not_holder' || !this.#stillHolds(entry)) this.settle(entry.id, note);
  }

  settle(id: Hash, refusal?: Refusal): void {
    const entry = this.#entries.get(id);
    if (!entry) return;
    this.#entries.delete(id);
    const { fields, intent, caller, isQueued, fallback } = entry;
    if (isResponse(intent)) this.#responses.delete(subjectOf(intent));
    if (isQueued) this.#changeQueue(id, undefined, []);
    if (!refusal) {
      caller?.resolve({ state: 'accepted' });
      return;
    }

    caller?.reject(new SocietyError(refusal.code, refusal.message));
    if (!caller && isQueued && !['release', 'usage', 'transcript'].includes(intent.type))
      this.ready.notice('warning', `A queued ${intent.type} was refused. ${refusal.message}`);
    if (refusal.code === 'not_holder' && (intent.type === 'submit' || intent.type === 'review'))
      this.reportUsage([docIdOf(fields.log, fields.doc), intent.step, intent.grant], intent);
    const instead = fallback?.(refusal);
    if (instead) this.send({ log: fields.log, name: fields.doc }, instead);
  }

  /** A member has come, gone or restarted, so what was sent to it may have been lost. */
  resendTo(member: Did): void {
    for (const entry of this.#entries.values()) if (this.#leaderOf(entry) === member) entry.sentAt = undefined;
    if (this.#entries.size > 0) this.#due.within(0);
  }

  /** From now on it sends nothing: it queues what must not be lost, and rejects the rest. */
  close(reason: SocietyError): void {
    this.#closed = reason;
    this.#due.within(0);
  }

  tick(): Dispatched | undefined {
    if (!this.#due.fires() || (this.ledger.isHeld && !this.#closed)) return undefined;
    const unsigned = [...this.#entries.values()].filter(({ signed }) => !signed);
    const signatures = this.signer.signAll(
      'act',
      unsigned.map(({ body }) => body),
      unsigned.map(({ id }) => id),
    );
    for (const [at, entry] of unsigned.entries()) entry.signed = signatures[at];

    const now = this.ready.time.monotonic();
    const local: Act[] = [];
    const batches = new Map<Did, Signed[]>();
    for (const entry of [...this.#entries.values()]) {
      if (!this.#closed && entry.sentAt !== undefined && now - entry.sentAt < RESEND_MS) continue;
      const leader = this.#closed ? undefined : this.#recipientOf(entry);
      if (!leader || now - entry.createdAt > ANSWER_WAIT_MS) this.#stopWaiting(entry);
      if (!leader || !this.#entries.has(entry.id)) continue;

      entry.sentAt = now;
      const signed = entry.signed as Signed;
      if (leader === this.signer.did) local.push({ id: entry.id, signed, ...entry.fields });
      else if (batches.has(leader)) batches.get(leader)?.push(signed);
      else batches.set(leader, [signed]);
    }
    for (const [leader, batch] of batches)
      for (const acts of inFrames(batch)) this.ready.send(leader, { type: 'acts', acts });
    this.#due.clear();
    if ([...this.#entries.values()].some(({ sentAt }) => sentAt !== undefined)) this.#due.within(RESEND_MS);
    return { local, queue: this.#queueChanges.splice(0) };
  }

  #add(entry: Entry): void {
    this.#entries.set(entry.id, entry);
    if (isResponse(entry.intent)) this.#responses.set(subjectOf(entry.intent), entry.id);
  }

  #responseTo(subject: string): (Entry & { intent: Response }) | undefined {
    const id = this.#responses.get(subject);
    return id === undefined ? undefined : (this.#entries.get(id) as Entry & { intent: Response });
  }

  #resume({ id, signed, ...fields }: Act): void {
    const intent = safeParse(intentSchema, fields.intent).data;
    if (!intent || this.#entries.has(id)) return;
    const createdAt = this.ready.time.monotonic();
    this.#add({ id, fields, intent, body: signed.body, signed, createdAt, isQueued: true });
    if (this.ledger.logs.hasAct(fields.log, id)) this.settle(id);
    else this.#due.within(0);
  }

  #leaderOf({ fields }: Entry): Did | undefined {
    return this.ledger.leaderOf(fields.log);
  }

  /** Its leader, if that can answer. A failed chain holds no election unasked, so an act that revives it goes to a voter. */
  #recipientOf(entry: Entry): Did | undefined {
    const leader = this.#leaderOf(entry);
    if (this.roster.isLive(leader)) return this.#awaitsMembers(entry) ? undefined : leader;
    const voters = mayRevive(entry.intent) ? this.ledger.logs.voters(entry.fields.log) : [];
    const live = voters.filter((voter) => this.roster.isLive(voter));
    return hasDeputies(voters) && live.length >= majorityOf(voters.length) ? live[0] : undefined;
  }

  #hasBlobsOf(intent: Intent): boolean {
    return attachmentsOfIntent(intent).every((blob) => this.ledger.blobs.has(blob));
  }

  #stillHolds({ fields: { log, doc }, intent }: Entry): boolean {
    if ((intent.type !== 'submit' && intent.type !== 'review') || this.ledger.quarantined.has(log)) return false;
    const [chain, key] = [this.ledger.chain(docIdOf(log, doc))?.state, grantKey(intent.step, intent.grant)];
    const attempt = chain?.running.has(key) ? chain.attempts.get(key) : undefined;
    return attempt !== undefined && !isOfAnotherBranch(intent, attempt);
  }

  #awaitsMembers(entry: Entry): boolean {
    return this.#leaderOf(entry) === this.signer.did && this.ledger.awaitsMembers(entry.fields.log);
  }

  #stopWaiting(entry: Entry): void {
    if (WORTH_QUEUEING.includes(entry.intent.type)) {
      const { log } = entry.fields;
      const abandonment = this.ledger.abandonments.of(log);
      if (abandonment) {
        this.settle(entry.id, { code: 'invalid_state', message: `${log} was ${abandonment.reason}` });
        return;
      }
      if (!entry.isQueued) this.#queue(entry);
      return;
    }
    const leader = shortDid(this.#leaderOf(entry) ?? '');
    const error = this.#awaitsMembers(entry)
      ? new SocietyError('unavailable', RECOVERING.detail)
      : new SocietyError(
          'leader_offline',
          `The leader of ${entry.fields.log}, ${leader}, is out of reach. Try again when it is back.`,
        );
    this.#entries.delete(entry.id);
    entry.caller?.reject(this.#closed ?? error);
  }

  #queue(entry: Entry): void {
    entry.isQueued = true;
    // No blob is marked lazy, since a member that stores the queued act must store all that it refers to.
    const blobs = attachmentsOfIntent(entry.intent).map(({ cid, size }) => ({ cid, size }));
    this.#changeQueue(entry.id, entry.signed, blobs);
  }

  #changeQueue(key: Hash, value: Signed | undefined, blobs: BlobRef[]): void {
    this.#queueChanges.push({ change: { table: 'queue', key, value }, blobs });
    this.#due.within(0);
  }
}
