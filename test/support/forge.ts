/** Histories written by hand, for a leader that follows no rules and does as it is told. */
import * as Y from 'yjs';
import { Identity } from '../../src/identity/identity.js';
import type { StandingClaim } from '../../src/protocol/claim.js';
import { encode, type Hash, hashOf, hashOfParts, PROTOCOL_VERSION } from '../../src/protocol/codec.js';
import type { CommitBody, Gates } from '../../src/protocol/commit.js';
import { type Attachment, type BlobRef, blobRefOf, type Content } from '../../src/protocol/content.js';
import { docIdOf, idOf, type LogId, MAIN_DOC } from '../../src/protocol/ids.js';
import type { Intent, IntentOf } from '../../src/protocol/intents.js';
import { roomIdOf } from '../../src/protocol/room.js';
import { type Signed, signOne } from '../../src/protocol/signed.js';
import type { History } from '../../src/verify/history.js';

const identityOf = (name: string): Identity => new Identity(Buffer.from(hashOf(name), 'hex'));
export const leader = identityOf('leader');
export const approver = identityOf('approver');
export const ann = identityOf('ann');
export const bob = identityOf('bob');
export const cat = identityOf('cat');

export const ORIGIN = { founder: cat.did, nonce: new Uint8Array(16) };
export const ROOM = roomIdOf(ORIGIN);

export function claimOf(by: Identity, capabilities: string[] = [], changes = {}, signer = by): StandingClaim {
  const body = { by: by.did, room: ROOM, leader: leader.did, capabilities, ...changes };
  const signed = signOne(signer, 'claim', body.room, encode(body));
  return { ...body, id: hashOf(signed.body), signed };
}

type Fields = Record<string, unknown>;
export type StepSpec = Fields & { step_id: string };

export interface Terms {
  gates?: Gates;
  allow_self_review?: boolean;
  on_max_retries?: 'abort' | 'skip' | 'escalate';
  asks_to_retry?: boolean;
  team?: string[];
  budget?: { maxSteps?: number; maxCost?: number };
}

const planOf = (steps: readonly StepSpec[]): string =>
  JSON.stringify(steps.map((step) => ({ kind: 'task', depends_on: [], ...step })));

/** Acts and writes gather until `commit`. */
export class Log {
  /** The doc that acts name and writes go to. */
  docName = MAIN_DOC;
  readonly commits: Signed[] = [];
  readonly forks: Signed[] = [];
  readonly blobs = new Map<string, Uint8Array>();
  acts: CommitBody['acts'] = [];
  readonly #docs = new Map<string, Y.Doc>();
  readonly #updates = new Map<string, Uint8Array[]>();
  #attachments: Attachment[] = [];
  readonly #kind: 'chain' | 'mission';
  #nonces = 0;

  /** With `mission`, the log is a mission's, and those fields go in its header. */
  constructor(steps: readonly StepSpec[], { gates = 'every_action', ...settings }: Terms = {}, mission?: Fields) {
    const json = planOf(steps);
    const plan = json.length > 1000 ? this.attach(json) : json;
    this.write('header', 'only', {
      goal: 'Test',
      plan,
      allow_self_review: false,
      ...(mission ?? { on_max_retries: 'abort' }),
      ...settings,
    });
    this.#kind = mission ? 'mission' : 'chain';
    this.commit({
      charter: { kind: this.#kind, nonce: new Uint8Array(), voters: [], approvers: [approver.did], gates },
    });
  }

  get doc(): Y.Doc {
    const known = this.#docs.get(this.docName);
    if (known) return known;
    const doc = new Y.Doc();
    const updates: Uint8Array[] = [];
    doc.clientID = 1;
    doc.on('update', (update: Uint8Array) => updates.push(update));
    this.#docs.set(this.docName, doc);
    this.#updates.set(this.docName, updates);
    return doc;
  }

  get id(): LogId {
    return idOf(this.#kind, hashOf((this.commits[0] as Signed).body));
  }

  attach(text: string, flags: Pick<Attachment, 'lazy'> = {}): BlobRef {
    const bytes = Buffer.from(text);
    const ref = blobRefOf(bytes);
    this.blobs.set(ref.cid, bytes);
    this.#attachments.push({ ...ref, ...flags });
    return ref;
  }

  sign(by: Identity, intent: Intent | Fields, changes: Fields = {}): Signed {
    const nonce = Buffer.from(String(this.#nonces++));
    const body = {
      v: PROTOCOL_VERSION,
      room: ROOM,
      log: this.id,
      doc: this.docName,
      by: by.did,
      nonce,
      intent,
      ...changes,
    };
    return signOne(by, 'act', ROOM, encode(body));
  }

  /** Signs an act and puts it in the next commit. */
  act(by: Identity, intent: Intent | Fields, changes: Fields = {}): Hash {
    const signed = this.sign(by, intent, changes);
    this.acts.push(signed);
    return hashOf(signed.body);
  }

  read(table: string, key: string): Fields {
    return this.doc.getMap<Fields>(table).get(key) ?? {};
  }

  write(table: string, key: string, fields: Fields): this {
    this.doc.getMap(table).set(key, { ...this.read(table, key), ...fields });
    return this;
  }

  commit(changes: Partial<CommitBody> = {}, signer = leader): this {
    const last = this.commits.at(-1);
    const body: CommitBody = {
      v: PROTOCOL_VERSION,
      room: ROOM,
      by: signer.did,
      term: 0,
      seq: this.commits.length,
      time: 1000 * this.commits.length,
      ...(last && { log: this.id, prev: hashOf(last.body) }),
      acts: this.acts.splice(0),
      updates: [...this.#updates].flatMap(([doc, updates]) =>
        updates.length > 0 ? { doc, update: Y.mergeUpdates(updates.splice(0)) } : [],
      ),
      blobs: this.#attachments.splice(0),
      ...changes,
    };
    this.commits.push(signOne(signer, 'commit', ROOM, encode(body)));
    return this;
  }

  get history(): History {
    return { room: ROOM, log: this.id, commits: this.commits, forks: this.forks, blob: (cid) => this.blobs.get(cid) };
  }
}

/** Each move signs its act and writes what an honest leader would, without asking whether it is allowed. */
export class Forge extends Log {
  grantOf(step: string): number {
    return Number(this.read('steps', step).grant ?? 0);
  }

  /** Sets a step's status, and the outcome of its latest attempt. */
  mark(step: string, status: string, outcome: string, fields: Fields = {}): this {
    return this.write('attempts', `${this.grantOf(step)}:${step}`, { outcome }).write('steps', step, {
      status,
      ...fields,
    });
  }

  grant(to: Identity, step: string, claim: Hash, standing = true): this {
    const grant = this.grantOf(step) + 1;
    this.write('steps', step, { status: 'claimed', grant, agent: to.did });
    return this.write('attempts', `${grant}:${step}`, { agent: to.did, claim, standing, outcome: 'running' });
  }

  keep({ id, signed }: StandingClaim): Hash {
    this.write('standing_claims', id, signed);
    return id;
  }

  /** As the first release made them. */
  standingClaim(by: Identity, capabilities: string[] = []): Hash {
    const act = this.act(by, { type: 'claim', boot: '1', standing: true, capabilities });
    this.write('claims', by.did, { act, capabilities });
    return act;
  }

  claim(by: Identity, step: string, capabilities: string[] = []): this {
    return this.grant(by, step, this.act(by, { type: 'claim', boot: '1', standing: false, step, capabilities }), false);
  }

  submit(by: Identity, step: string, memo: Content = 'Done', changes: Partial<IntentOf<'submit'>> = {}): this {
    const intent = {
      type: 'submit',
      step,
      grant: this.grantOf(step),
      status: 'completed',
      memo,
      artifacts: [],
      ...changes,
    };
    const { artifacts, findings, cost, tokens } = intent;
    this.write('results', `${intent.grant}:${step}`, {
      act: this.act(by, intent),
      memo,
      artifacts,
      findings,
      cost,
      tokens,
    });
    return intent.status === 'failed'
      ? this.mark(step, 'pending', 'failed')
      : this.mark(step, 'submitted', 'submitted');
  }

  complete(...steps: string[]): this {
    for (const step of steps) this.mark(step, 'completed', 'accepted');
    return this;
  }

  /** Claims, submits and completes a step that nobody reviews. */
  finish(by: Identity, step: string): this {
    return this.claim(by, step).commit().submit(by, step).complete(step).commit();
  }

  /** The digest of the latest results of `inputs`, as given to `step`. */
  digest(step: string, inputs: string[]): Hash {
    const acts = inputs.map((input) => this.read('results', `${this.grantOf(input)}:${input}`).act);
    return hashOfParts(docIdOf(this.id, this.docName), step, acts.sort());
  }

  review(by: Identity, step: string, subjects: string[], changes: Partial<IntentOf<'review'>> = {}): this {
    const { decision = 'approve' } = changes;
    const grant = this.grantOf(step);
    const act = this.act(by, {
      type: 'review',
      step,
      grant,
      inputs: this.digest(step, subjects),
      decision,
      feedback: '',
      ...changes,
    });
    this.write('results', `${grant}:${step}`, { act, memo: '', artifacts: [], decision });
    if (decision === 'approve') return this.mark(step, 'submitted', 'submitted');
    for (const subject of subjects)
      this.mark(subject, 'pending', decision === 'reject' ? 'rejected' : 'revision_requested');
    return this.mark(step, 'pending', 'accepted');
  }

  /** Opens the request at a step's gate, or with details one to retry it, and returns its ID. */
  request(step: string, action: string, inputs: string[] = [], round = 0, details = ''): string {
    const digest = this.digest(step, inputs);
    const id = idOf('approval', hashOfParts(step, action, digest, ['text', details], 0, round));
    this.write('approvals', id, { step, action, inputs: digest, details, occurrence: 0, round, status: 'open' });
    return id;
  }

  answer(by: Identity, approval: string, type: 'approve' | 'deny' = 'approve'): this {
    const status = type === 'approve' ? 'approved' : 'denied';
    return this.write('approvals', approval, { status, decided_by: by.did, act: this.act(by, { type, approval }) });
  }
}

/** The moves of a chain go to the cycle that started last. */
export class MissionForge extends Forge {
  constructor(steps: readonly StepSpec[], terms: Terms = {}, header: Fields = {}) {
    super(steps, terms, { policy: 'semiautonomous', ...header });
  }

  /** Makes moves on the mission's own doc. */
  onMission<Result>(moves: () => Result): Result {
    const { docName } = this;
    this.docName = MAIN_DOC;
    const result = moves();
    this.docName = docName;
    return result;
  }

  course(fields: Fields): this {
    return this.onMission(() => this.write('course', 'only', { cycle: 0, ...this.read('course', 'only'), ...fields }));
  }

  /** Signs an act on the mission, and writes its effect on the course. */
  steer(by: Identity, intent: Intent, effect: Fields = {}): this {
    this.onMission(() => this.act(by, intent));
    return this.course(effect);
  }

  pause(by = leader): this {
    return this.steer(by, { type: 'pause' }, { paused_by: by.did });
  }

  resume(by = leader): this {
    return this.steer(by, { type: 'resume' }, { paused_by: undefined });
  }

  startCycle(cycle: number, terms: Terms = {}): this {
    this.docName = MAIN_DOC;
    const { goal, plan, allow_self_review, team } = this.read('header', 'only');
    this.write('cycles', String(cycle), { status: 'running' }).course({ cycle });
    this.docName = String(cycle);
    return this.write('header', 'only', {
      goal,
      plan,
      allow_self_review,
      team,
      on_max_retries: 'escalate',
      asks_to_retry: true,
      ...terms,
    });
  }

  /** Ends the chain, and records that on the mission with a checkpoint. */
  closeCycle(status = 'completed'): this {
    const cycle = this.docName;
    this.write('progress', 'only', { status });
    return this.onMission(() => this.write('cycles', cycle, { status }).checkpoint(cycle, '{}'));
  }

  checkpoint(cycle: string, text: string): this {
    this.onMission(() => this.doc.getMap('checkpoints').set(cycle, text));
    return this;
  }

  /** Opens the mission's first request to go past its budget, and returns its ID. */
  askForBudget(details = 'it has spent its budget'): string {
    const id = idOf('approval', hashOfParts(this.id, details, 0));
    this.onMission(() => this.write('requests', id, { details, status: 'open' }));
    return id;
  }

  answerBudget(by: Identity, approval: string, type: 'approve' | 'deny' = 'approve'): this {
    const status = type === 'approve' ? 'approved' : 'denied';
    return this.onMission(() =>
      this.write('requests', approval, { status, decided_by: by.did, act: this.act(by, { type, approval }) }),
    );
  }
}
