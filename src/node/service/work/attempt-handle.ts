import type { z } from 'zod';
import { SocietyError } from '../../../errors.js';
import {
  diffAmong,
  MASKED_NOTE,
  NO_DIFF,
  NOT_REVISED,
  showsChange,
  withoutBinarySecrets,
} from '../../../operations/diffs.js';
import { parseInput } from '../../../operations/parse.js';
import { askSchema } from '../../../operations/questions.js';
import type { Receipt, resultSchema, verdictSchema } from '../../../operations/shapes.js';
import { blobRefOf } from '../../../protocol/content.js';
import { cycleOf } from '../../../protocol/ids.js';
import type { Asked, Intent, IntentOf, Usage } from '../../../protocol/intents.js';
import { isJudge, isReview, type StepNode } from '../../../rules/chain/graph.js';
import { questionIdOf, questionOf } from '../../../rules/chain/questions.js';
import { checkAddedSteps, requireFittingOutput } from '../../../rules/flow/result-fit.js';
import type { Secrets } from '../../../secrets/secrets.js';
import { requireWithinLimit } from '../../../state/blobs.js';
import type { ChainDoc } from '../../../state/doc.js';
import { valueText } from '../../../values/text.js';
import { revisedResultOf } from '../../../views/held-step.js';
import type { Room } from '../../room.js';
import type { RunningAttempt } from '../../worker/attempt.js';
import { storeArtifacts } from './store-artifacts.js';

type Result = z.output<typeof resultSchema>;

function requireWithinLimits({ memo, artifacts }: Pick<Result, 'memo' | 'artifacts'>): void {
  requireWithinLimit('The memo', Buffer.byteLength(memo));
  for (const { artifact_type, content = '' } of artifacts)
    requireWithinLimit(`The artifact "${artifact_type}"`, Buffer.byteLength(content));
}

/** The acts with which this agent can answer an attempt. Handlers and callers who work by hand both go through it. */
export class AttemptHandle {
  readonly doc: ChainDoc;
  readonly node: StepNode;

  constructor(
    readonly room: Room,
    readonly attempt: RunningAttempt,
    readonly secrets: Secrets,
  ) {
    this.doc = attempt.doc;
    this.node = attempt.node;
  }

  static releaseAll(room: Room, secrets: Secrets, why: string): Promise<Receipt>[] {
    return room.attempts.running.map((attempt) => new AttemptHandle(room, attempt, secrets).release(why));
  }

  /** A verification that reports a failure has done its job, which is to send its subjects back. */
  answerIntent(result: Result): IntentOf<'submit' | 'review'> {
    const { status, memo: feedback, cost, tokens } = result;
    const sendsBack = status === 'failed' && isJudge(this.node) && !isReview(this.node);
    return sendsBack
      ? this.verdictIntent({ decision: 'request_revision', feedback, cost, tokens })
      : this.resultIntent(result);
  }

  /** Secrets are masked. Throws, before anything is stored, if the result is too large or lacks what its step needs. */
  resultIntent({ question, choices, ...given }: Result): IntentOf<'submit'> {
    const asks = this.#asksOf({ status: given.status, question, choices });
    const { secrets } = this;
    const { blobs } = this.room.ledger;
    if (given.plan && (this.node.spec.role !== 'explorer' || !cycleOf(this.doc.id))) {
      throw new SocietyError('invalid_input', "plan: only a mission's step with the role explorer may propose one.");
    }
    // Masking takes seconds on text that is too large anyway. It can also lengthen text, so sizes are checked twice.
    requireWithinLimits(given);
    const { status, memo: said, artifacts: masked, output, steps, cost, tokens, ...found } = secrets.maskAll(given);
    const note = diffAmong(masked)?.content === diffAmong(given.artifacts)?.content ? '' : `\n\n${MASKED_NOTE}`;
    const memo = withoutBinarySecrets(said, secrets) + note;
    const artifacts = masked.map((one) => ({
      ...one,
      content: one.content && withoutBinarySecrets(one.content, secrets),
    }));
    const findings = JSON.stringify(found);
    requireWithinLimit('What was found', Buffer.byteLength(findings));
    requireWithinLimits({ memo, artifacts });
    // In a workspace, the node has compared the commits themselves.
    if (this.node.spec.edits && status === 'completed' && !this.doc.state.header.workspace)
      this.#requireChange(diffAmong(artifacts)?.content);
    const data = this.#dataOf({ status, output, steps });
    const refs = storeArtifacts(this.room, artifacts);
    return {
      type: 'submit',
      ...this.answering,
      started_at: this.attempt.record.started_at,
      status,
      asks,
      memo: blobs.putText(memo),
      artifacts: refs,
      findings: findings === '{}' ? undefined : blobs.putText(findings),
      output: data.output === undefined ? undefined : blobs.putText(data.output),
      steps: data.steps === undefined ? undefined : blobs.putText(data.steps),
      cost,
      tokens,
    };
  }

  /** What the step has been told, as its approvers signed it, oldest first. */
  get answers(): { question: string; answer: string }[] {
    const { questions } = this.doc.state;
    const numberOf = (id: string): number => questions.get(id)?.number ?? 0;
    return [...this.doc.state.questionIdsOf(this.node)]
      .sort((a, b) => numberOf(a) - numberOf(b))
      .flatMap((id) => this.attempt.signedAnswerTo(this.doc, id) ?? [])
      .map(({ question, answer }) => ({ question, answer }));
  }

  /** A question as it may be signed. It is read again, since masking can lengthen it. */
  wordingOf(asked: z.output<typeof askSchema>): Omit<Asked, 'occurrence'> {
    const { question, choices = [] } = parseInput(askSchema, this.secrets.maskAll(asked));
    return choices.length > 0 ? { question, choices: [...new Set(choices)] } : { question };
  }

  /** The attempt was given every earlier answer, so to ask the same again is to ask for another. */
  #asksOf({ status, question, choices }: Pick<Result, 'status' | 'question' | 'choices'>): Asked | undefined {
    if (status !== 'needs_input') {
      if (status === 'failed' || (question === undefined && choices === undefined)) return undefined;
      throw new SocietyError('invalid_input', 'question: to ask it, give the status "needs_input".');
    }
    if (question === undefined)
      throw new SocietyError('invalid_input', 'question: a result with the status "needs_input" must have one.');
    const chain = this.doc.state;
    const asks = { ...this.wordingOf({ question, choices }), occurrence: 1 };
    while (chain.questions.get(questionIdOf(questionOf(chain, this.node, asks)))?.status === 'answered')
      asks.occurrence++;
    return asks;
  }

  /** As JSON. The leader would refuse a misfit too, but only once it is in reach. */
  #dataOf({ status, output, steps = [] }: Pick<Result, 'status' | 'output' | 'steps'>): {
    output?: string;
    steps?: string;
  } {
    const text = output === undefined ? undefined : valueText('output', output);
    if (status !== 'completed') return { output: text };
    requireFittingOutput(this.node, output);
    return { output: text, steps: steps.length > 0 ? checkAddedSteps(this.doc.state, this.node, steps) : undefined };
  }

  /** Checked here and not by the leader, so that results which an earlier release signed still count. */
  #requireChange(diff = ''): void {
    if (!showsChange(diff)) throw new SocietyError('invalid_input', NO_DIFF);
    const sentBack = diffAmong(revisedResultOf(this.doc.state, this.node)?.artifacts ?? []);
    if (sentBack?.cid === blobRefOf(Buffer.from(diff)).cid) throw new SocietyError('invalid_input', NOT_REVISED);
  }

  verdictIntent({ feedback, ...verdict }: z.output<typeof verdictSchema>): IntentOf<'review'> {
    const { inputs } = this.attempt;
    if (!inputs) throw new SocietyError('invalid_input', `"${this.node.id}" is not a review. Submit a result for it.`);
    requireWithinLimit('The feedback', Buffer.byteLength(feedback));
    const note = this.room.ledger.blobs.putText(this.secrets.mask(feedback));
    return {
      type: 'review',
      ...this.answering,
      started_at: this.attempt.record.started_at,
      inputs,
      ...verdict,
      feedback: note,
    };
  }

  get answering(): { step: string; grant: number } {
    return { step: this.node.id, grant: this.attempt.grant };
  }

  send(intent: Intent): Promise<Receipt> {
    return this.room.submit('act', this.doc, intent);
  }

  /** For an attempt that was aborted. Nobody is left to tell if the report is refused, or the room has been left. */
  async reportUsage({ cost, tokens }: Usage): Promise<void> {
    await this.room.submit('reportUsage', this.attempt.ref, { cost, tokens }).catch(() => {});
  }

  /** A step that was `lost` counts a lost lease. Otherwise it costs nothing. */
  release(why: string, cause: 'released' | 'lost' = 'released'): Promise<Receipt> {
    this.attempt.abort(why);
    return this.send({ type: 'release', ...this.answering, cause });
  }
}
