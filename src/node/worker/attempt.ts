import { isDeepStrictEqual } from 'node:util';
import { SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import { type Hash, safeParse } from '../../protocol/codec.js';
import { type IntentOf, intentSchema } from '../../protocol/intents.js';
import type { GrantRef } from '../../protocol/messages.js';
import { isLive } from '../../rules/chain/attempts.js';
import { approvalIdOf, gateOf, type Request } from '../../rules/chain/gates.js';
import type { StepNode } from '../../rules/chain/graph.js';
import { questionIdOf } from '../../rules/chain/questions.js';
import { type AttemptRecord, grantKey, type ResultRecord } from '../../rules/chain/records.js';
import { keptAct } from '../../rules/flow/rerun.js';
import { inputResults, inputsDigest } from '../../rules/flow/results.js';
import { type Authority, signedAuthority } from '../../rules/mission/authority.js';
import type { ChainDoc } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';
import type { Self } from '../shared/self.js';

/** One attempt that this agent has taken on, whether by a worker or by hand. */
export class RunningAttempt {
  readonly ref: GrantRef;
  readonly node: StepNode;
  /** The work as it stood when a review was granted, which is what its verdict is about. */
  readonly inputs: Hash | undefined;
  /** Set once this agent is done with it. */
  isEnded = false;
  /** When it last wrote any output, by the monotonic clock. */
  wroteAt: number | undefined;
  readonly #abort = new AbortController();

  constructor(
    readonly ledger: LedgerView,
    readonly doc: ChainDoc,
    step: string,
    readonly grant: number,
    readonly record: AttemptRecord,
    private readonly self: Pick<Self, 'standing'>,
  ) {
    this.ref = [doc.id, step, grant];
    this.node = doc.state.node(step);
    this.inputs = this.node.subjects.length > 0 ? inputsDigest(doc.state, this.node) : undefined;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** It can no longer count, so whoever works on it is told to stop. */
  abort(why: string): void {
    this.isEnded = true;
    this.#abort.abort(new SocietyError('not_holder', `This attempt at "${this.node.id}" no longer counts: ${why}.`));
  }

  /** An attempt that has lost its lease is not over: it can still count, until its step moves on. */
  abortIfOver(): void {
    const chain = this.ledger.chain(this.doc.id)?.state;
    const record = chain?.attempts.get(grantKey(this.node.id, this.grant));
    if (!chain || record?.claim !== this.record.claim || record.started_at !== this.record.started_at)
      this.abort('its grant was dropped in a fork');
    else if (this.ledger.quarantined.has(this.doc.log)) this.abort('its chain was quarantined');
    else if (chain.isAbandoned) this.abort(`its chain was ${chain.progress.reason}`);
    else if (!isLive(chain, chain.node(this.node.id), this.grant, record))
      this.abort(record.detail ?? `it is ${record.outcome}`);
  }

  /** The gates and approvers in force, going by what was signed and not by what the leader wrote. */
  get authority(): Authority {
    const { ledger, doc } = this;
    const mission = ledger.mission(doc.log)?.state;
    return mission ? signedAuthority(mission, ledger.room, this.self.standing) : doc.state.firstCharter;
  }

  get hasPassedGate(): boolean {
    const gate = gateOf(this.doc.state, this.node, this.authority.gates);
    return !gate || this.approverOf(this.doc, gate) !== undefined;
  }

  /** Who signed an approval of this request with these inputs. It checks the signature, and does not trust the leader. */
  approverOf({ log, state: chain }: ChainDoc, request: Request): Did | undefined {
    const id = approvalIdOf(request);
    const claimed = chain.approvals.get(id)?.act;
    const act = claimed === undefined ? undefined : this.ledger.logs.act(log, claimed);
    if (act?.intent.type !== 'approve' || act.intent.approval !== id) return undefined;
    const isSound = inputResults(chain, chain.node(this.node.id)).every((result) => this.#isAsSigned(result));
    return isSound && this.self.standing.withSuccessors(this.authority.approvers).includes(act.by) ? act.by : undefined;
  }

  /** The answer that an approver signed, with the question as they saw it. It does not trust the leader either. */
  signedAnswerTo({ log, state: chain }: ChainDoc, id: string): IntentOf<'answer'> | undefined {
    const claimed = chain.questions.get(id)?.act;
    const act = claimed === undefined ? undefined : this.ledger.logs.act(log, claimed);
    const intent = safeParse(intentSchema, act?.intent).data;
    if (!act || intent?.type !== 'answer' || questionIdOf(intent) !== id) return undefined;
    const node = chain.node(this.node.id);
    const isSound =
      intent.inputs === inputsDigest(chain, node) && inputResults(chain, node).every((one) => this.#isAsSigned(one));
    return isSound && this.self.standing.withSuccessors(this.authority.approvers).includes(act.by) ? intent : undefined;
  }

  #isAsSigned({ act: id, memo, artifacts, findings, output }: ResultRecord): boolean {
    const act = this.ledger.logs.act(this.doc.log, id) ?? keptAct(this.doc.state, id, this.ledger.room);
    const intent = safeParse(intentSchema, act?.intent).data;
    const is = (...signed: unknown[]): boolean => isDeepStrictEqual(signed, [memo, artifacts, findings, output]);
    if (intent?.type === 'review') return is(intent.feedback, [], undefined, undefined);
    if (intent?.type === 'signal') return is('', [], undefined, intent.data);
    return intent?.type === 'submit' && is(intent.memo, intent.artifacts, intent.findings, intent.output);
  }
}
