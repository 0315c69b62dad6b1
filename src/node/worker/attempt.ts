import type { z } from 'zod';
import { SocietyError } from '../../errors.js';
import {
  diffAmong,
  MASKED_NOTE,
  NO_DIFF,
  NOT_REVISED,
  showsChange,
  withoutBinarySecrets,
} from '../../operations/diffs.js';
import type { Receipt, resultSchema, verdictSchema } from '../../operations/shapes.js';
import type { Refusal } from '../../protocol/act.js';
import type { Hash } from '../../protocol/codec.js';
import { blobRefOf } from '../../protocol/content.js';
import { cycleOf } from '../../protocol/ids.js';
import type { Intent, IntentOf } from '../../protocol/intents.js';
import type { GrantRef } from '../../protocol/messages.js';
import { isLive } from '../../rules/chain/attempts.js';
import type { StepNode } from '../../rules/chain/graph.js';
import { type AttemptRecord, grantKey } from '../../rules/chain/records.js';
import { requireWithinLimit } from '../../state/blobs.js';
import type { ChainDoc } from '../../state/doc.js';
import type { Room } from '../room-loop.js';

type Result = z.output<typeof resultSchema>;

export const holdingKey = ([chain, step, grant]: GrantRef): string => `${chain} ${grantKey(step, grant)}`;

/** One attempt that this agent has taken on, and the acts with which it can answer. */
export class RunningAttempt {
  readonly ref: GrantRef;
  readonly node: StepNode;
  readonly #abort = new AbortController();
  /** The work as it stood when it was granted, which is what a verdict is about. */
  readonly #inputs: Hash | undefined;

  constructor(
    readonly room: Room,
    readonly doc: ChainDoc,
    step: string,
    readonly grant: number,
    readonly attempt: AttemptRecord,
    private readonly onEnd: (holding: RunningAttempt) => void,
  ) {
    this.ref = [doc.id, step, grant];
    this.node = doc.state.node(step);
    this.#inputs = this.node.subjects.length > 0 ? doc.state.inputsDigest(this.node) : undefined;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** This agent is done with it. */
  end(): void {
    this.onEnd(this);
  }

  /** It can no longer count, so whoever works on it is told to stop. */
  abort(why: string): void {
    this.end();
    this.#abort.abort(new SocietyError('not_holder', `This attempt at "${this.node.id}" no longer counts: ${why}.`));
  }

  /** An attempt that has lost its lease is not over: it can still count, until its step moves on. */
  abortIfOver(): void {
    const { ledger } = this.room;
    const chain = ledger.chain(this.doc.id)?.state;
    const attempt = chain?.attempts.get(grantKey(this.node.id, this.grant));
    if (!chain || attempt?.claim !== this.attempt.claim) this.abort('its grant was dropped in a fork');
    else if (ledger.setAside.has(this.doc.log)) this.abort('its chain was set aside');
    else if (!isLive(chain, chain.node(this.node.id), this.grant, attempt))
      this.abort(attempt.detail ?? `it is ${attempt.outcome}`);
  }

  /** Secrets are masked. Throws, before anything is stored, if the result is too large or lacks what its step needs. */
  resultIntent(given: Result): IntentOf<'submit'> {
    const {
      secrets,
      ledger: { blobs },
    } = this.room;
    if (given.plan && (this.node.spec.role !== 'explorer' || !cycleOf(this.doc.id))) {
      throw new SocietyError('invalid_input', "plan: only a mission's step with the role explorer may propose one.");
    }
    const { status, memo: said, artifacts: masked, cost, tokens, ...found } = secrets.maskAll(given);
    const note = diffAmong(masked)?.content === diffAmong(given.artifacts)?.content ? '' : `\n\n${MASKED_NOTE}`;
    const memo = withoutBinarySecrets(said, secrets) + note;
    const artifacts = masked.map((one) => ({ ...one, content: withoutBinarySecrets(one.content, secrets) }));
    const findings = JSON.stringify(found);
    requireWithinLimit('What was found', Buffer.byteLength(findings));
    requireWithinLimit('The memo', Buffer.byteLength(memo));
    for (const { artifact_type, content } of artifacts)
      requireWithinLimit(`The artifact "${artifact_type}"`, Buffer.byteLength(content));
    if (this.node.spec.edits && status === 'completed') this.#requireChange(diffAmong(artifacts)?.content);
    const refs = artifacts.map(({ artifact_type, content }) => ({ artifact_type, ...blobs.put(Buffer.from(content)) }));
    return {
      type: 'submit',
      ...this.answering,
      status,
      memo: blobs.putText(memo),
      artifacts: refs,
      findings: findings === '{}' ? undefined : blobs.putText(findings),
      cost,
      tokens,
    };
  }

  /** Checked here and not by the leader, so that results which an earlier release signed still count. */
  #requireChange(diff = ''): void {
    if (!showsChange(diff)) throw new SocietyError('invalid_input', NO_DIFF);
    const chain = this.doc.state;
    const [revised] =
      [...chain.attemptsAt(this.node)].find(([, { outcome }]) => outcome === 'revision_requested') ?? [];
    const sentBack = revised === undefined ? undefined : diffAmong(chain.results.get(revised)?.artifacts ?? []);
    if (sentBack?.cid === blobRefOf(Buffer.from(diff)).cid) throw new SocietyError('invalid_input', NOT_REVISED);
  }

  verdictIntent({ feedback, ...verdict }: z.output<typeof verdictSchema>): IntentOf<'review'> {
    if (!this.#inputs)
      throw new SocietyError('invalid_input', `"${this.node.id}" is not a review. Submit a result for it.`);
    requireWithinLimit('The feedback', Buffer.byteLength(feedback));
    const note = this.room.ledger.blobs.putText(this.room.secrets.mask(feedback));
    return { type: 'review', ...this.answering, inputs: this.#inputs, ...verdict, feedback: note };
  }

  get answering(): { step: string; grant: number } {
    return { step: this.node.id, grant: this.grant };
  }

  async send(intent: Intent, onRefused?: (refusal: Refusal) => void): Promise<Receipt> {
    return this.room.outbox.send(this.doc, intent, onRefused).receipt;
  }

  release(why: string): Promise<Receipt> {
    this.abort(why);
    return this.send({ type: 'release', ...this.answering, cause: 'released' });
  }
}
