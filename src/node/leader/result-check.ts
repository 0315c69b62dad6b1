/**
 * A research mission's leader checks each result's findings itself, so that nothing invented enters the pool however
 * careless or friendly the reviewers are. A result that fails is refused, which its worker reports as a failed attempt.
 */
import QuickLRU from 'quick-lru';
import { messageOf } from '../../errors.js';
import type { Refusal } from '../../protocol/act.js';
import type { Hash } from '../../protocol/codec.js';
import type { Content } from '../../protocol/content.js';
import type { IntentOf } from '../../protocol/intents.js';
import { readFindings } from '../../rules/knowledge/findings.js';
import type { ResearchPolicy } from '../../rules/research/policy.js';
import type { ChainDoc } from '../../state/doc.js';
import type { Context } from '../context.js';
import type { Ledger } from '../log/ledger.js';
import { inputsView } from '../service/views/results.js';

/** `citations` is JSON, to be stored beside the result. */
export type Checked = { readonly citations?: Content; readonly refusal?: Refusal };

const sentBack = (why: string): Checked => ({
  refusal: { code: 'invalid_input', message: `The findings were sent back. ${why}` },
});

export class FindingsCheck {
  readonly #outcomes = new QuickLRU<Hash, Checked>({ maxSize: 1024 });

  constructor(
    private readonly node: Pick<Context, 'citationChecker' | 'closing'>,
    private readonly ledger: Ledger,
  ) {}

  /** The outcome, or the work to wait for before asking again. The result's blobs must be here. */
  outcomeOf(doc: ChainDoc, act: Hash, submit: IntentOf<'submit'>): Checked | Promise<void> {
    const policy = this.ledger.mission(doc.log)?.state.header.research;
    if (!policy || submit.status === 'failed' || submit.findings === undefined) return {};
    return (
      this.#outcomes.get(act) ??
      this.#check(doc, submit.step, submit.findings, policy)
        .catch((error) => {
          this.node.closing.throwIfAborted();
          return sentBack(`They could not be checked: ${messageOf(error)}`);
        })
        .then((outcome) => void this.#outcomes.set(act, outcome))
    );
  }

  async #check({ state: chain }: ChainDoc, step: string, stored: Content, policy: ResearchPolicy): Promise<Checked> {
    const { blobs } = this.ledger;
    const { citationChecker, closing } = this.node;
    const node = chain.node(step);
    const findings = readFindings(blobs.text(stored));
    if (!findings) return sentBack('They cannot be read.');
    const isForPool = Boolean(findings.cards?.length || findings.hypotheses?.length);
    // A digest's leads repeat what was checked already, and the user's own hypotheses, which need no source.
    if (!isForPool && (!findings.frontier?.length || node.spec.stage === 'digest')) return {};
    if (isForPool && policy.dualReview && node.reviews.length < 2) {
      return sentBack(
        `This mission takes cards and hypotheses only from steps with two reviews, and "${step}" has ${node.reviews.length}.`,
      );
    }
    if (!citationChecker) return sentBack('The leader has no way to check citations.');

    const inputs = inputsView(blobs, chain, node, Number.POSITIVE_INFINITY);
    const { citations, problems } = await citationChecker.check({ policy, findings, inputs }, closing);
    return problems.length > 0 ? sentBack(problems.join(' ')) : { citations: blobs.putText(JSON.stringify(citations)) };
  }
}
