/** Histories written by hand, for a leader that follows no rules and does as it is told. */
import * as Y from 'yjs';
import { Identity } from '../../src/identity/identity.js';
import { encode, type Hash, hashOf, hashOfParts, PROTOCOL_VERSION } from '../../src/protocol/codec.js';
import type { CommitBody, Gates } from '../../src/protocol/commit.js';
import { type Attachment, type BlobRef, blobRefOf, type Content } from '../../src/protocol/content.js';
import { idOf, type LogId, MAIN_DOC } from '../../src/protocol/ids.js';
import type { Intent, IntentOf } from '../../src/protocol/intents.js';
import { type Signed, signOne } from '../../src/protocol/signed.js';
import type { History } from '../../src/verify/history.js';

const identityOf = (name: string): Identity => new Identity(Buffer.from(hashOf(name), 'hex'));
export const leader = identityOf('leader');
export const approver = identityOf('approver');
export const ann = identityOf('ann');
export const bob = identityOf('bob');
export const cat = identityOf('cat');

export const ROOM = 'room_of_forgers';

type Fields = Record<string, unknown>;
export type StepSpec = Fields & { step_id: string };

export interface Terms {
  gates?: Gates;
  allow_self_review?: boolean;
  on_max_retries?: 'abort' | 'skip' | 'escalate';
}

/** Acts and writes gather until `commit`. */
export class Log {
  readonly doc = new Y.Doc();
  readonly commits: Signed[] = [];
  readonly forks: Signed[] = [];
  readonly blobs = new Map<string, Uint8Array>();
  acts: CommitBody['acts'] = [];
  #updates: Uint8Array[] = [];
  #attachments: Attachment[] = [];
  #nonces = 0;

  constructor(steps: readonly StepSpec[], { gates = 'every_action', ...settings }: Terms = {}) {
    this.doc.clientID = 1;
    this.doc.on('update', (update: Uint8Array) => this.#updates.push(update));
    const json = JSON.stringify(steps.map((step) => ({ kind: 'task', depends_on: [], ...step })));
    const plan = json.length > 1000 ? this.attach(json) : json;
    this.write('header', 'only', {
      goal: 'Test',
      plan,
      allow_self_review: false,
      on_max_retries: 'abort',
      ...settings,
    });
    this.commit({ charter: { kind: 'chain', nonce: new Uint8Array(), voters: [], approvers: [approver.did], gates } });
  }

  get id(): LogId {
    return idOf('chain', hashOf((this.commits[0] as Signed).body));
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
      doc: MAIN_DOC,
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
      updates: this.#updates.length > 0 ? [{ doc: MAIN_DOC, update: Y.mergeUpdates(this.#updates.splice(0)) }] : [],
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
    this.write('results', `${intent.grant}:${step}`, { act: this.act(by, intent), memo, artifacts: intent.artifacts });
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
    return hashOfParts(this.id, step, acts.sort());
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

  /** Opens the request at a step's gate, and returns its ID. */
  request(step: string, action: string, inputs: string[] = [], round = 0): string {
    const digest = this.digest(step, inputs);
    const id = idOf('approval', hashOfParts(step, action, digest, ['text', ''], 0, round));
    this.write('approvals', id, { step, action, inputs: digest, details: '', occurrence: 0, round, status: 'open' });
    return id;
  }

  answer(by: Identity, approval: string, type: 'approve' | 'deny' = 'approve'): this {
    const status = type === 'approve' ? 'approved' : 'denied';
    return this.write('approvals', approval, { status, decided_by: by.did, act: this.act(by, { type, approval }) });
  }
}
