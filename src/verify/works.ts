/** Which result stood for each step at each moment, worked out from the signed acts and then held against the doc. */
import type { Did } from '../identity/did.js';
import type { Hash } from '../protocol/codec.js';
import type { Step } from './plan.js';
import { keptKeyOf, keyOf, type Outcome, showsResult } from './records.js';
import type { Chain, Deed, Turn } from './turn.js';

/** A completed submission, or a review's approval. It stands at the moments after `at`, up to and including `until`. */
export interface Work {
  readonly step: Step;
  readonly grant: number;
  readonly act: Hash;
  readonly by: Did;
  /** Whoever delivered it, and whoever wrote the drafts that it revises. */
  readonly authors: ReadonlySet<string>;
  readonly at: number;
  until: number;
  /** How a verdict ended it, if one did. */
  fate?: Outcome;
}

const STILL = Number.POSITIVE_INFINITY;

export const stoodAt = (work: Work, moment: number): boolean => work.at < moment && moment <= work.until;

export class Works {
  readonly #byStep = new Map<Step, Work[]>();
  readonly #byKey = new Map<string, Work>();
  /** Steps whose work a skip in the latest commit may have set aside, at a moment that the commit does not tell. */
  #shaken = new Set<Step>();

  constructor(private readonly chain: Chain) {}

  under(grantKey: string): Work | undefined {
    return this.#byKey.get(grantKey);
  }

  standing(step: Step): Work | undefined {
    const last = this.#byStep.get(step)?.at(-1);
    return last?.until === STILL ? last : undefined;
  }

  /** The works that may have stood at some time between two moments of the latest commit. */
  between(step: Step, from: number, to: number): Work[] {
    const works = this.#byStep.get(step) ?? [];
    return works.slice(works.findLastIndex(({ until }) => until < from) + 1).filter(({ at }) => at < to);
  }

  surelyStood(work: Work, moment: number): boolean {
    return stoodAt(work, moment) && (work.until === STILL || !this.#shaken.has(work.step));
  }

  replay(turn: Turn): void {
    const { plan, doc } = this.chain;
    const skipped = doc.stepsNewly('skipped').flatMap((id) => plan.get(id) ?? []);
    // A step that a decision skips has no work yet, and takes none with it.
    this.#shaken = new Set(skipped.flatMap((step) => (step.latest.skip ? [] : [step, ...step.reviews])));
    const touched = new Set(doc.steps.changes.keys());

    // A result is kept before anything else happens to its step.
    for (const { step, attempt, isKept } of turn.grants) {
      const act = isKept ? doc.results.get(keptKeyOf(step))?.act : undefined;
      if (act) this.#deliver({ step, grant: 1, act, by: attempt.agent, at: turn.start - 0.5 }, turn);
    }
    for (const deed of turn.all('submit', 'review')) {
      const { intent } = deed;
      const step = plan.get(intent.step);
      if (!step || (intent.type === 'submit' && intent.status !== 'completed')) continue;
      touched.add(step.id);
      if (intent.type === 'review' ? !step.isJudge : step.isReview) {
        turn.report(
          'Order',
          step.isReview ? 'a result was taken for a verdict' : 'a verdict was taken for a result',
          step.id,
        );
      } else if (intent.type === 'submit' || intent.decision === 'approve') {
        this.#deliver({ step, grant: intent.grant, act: deed.id, by: deed.by, at: deed.at }, turn);
      } else {
        for (const { id } of this.#sendBack(step, { ...deed, intent }, turn)) touched.add(id);
      }
    }
    for (const id of touched) {
      const step = plan.get(id);
      if (!step) turn.report('Intact', 'the plan has no such step', id);
      else if (step.form === 'agent') this.#compareWithDoc(step, turn);
    }
  }

  #deliver({ step, grant, act, by, at }: Omit<Work, 'authors' | 'until'>, turn: Turn): void {
    const works = this.#byStep.get(step) ?? [];
    const last = works.at(-1);
    if (last?.until === STILL) this.#setAside(last, at, turn);
    const authors = new Set([by, ...(last?.fate === 'revision_requested' ? last.authors : [])]);
    const work: Work = { step, grant, act, by, authors, at, until: STILL };
    works.push(work);
    this.#byStep.set(step, works);
    this.#byKey.set(keyOf({ step: step.id, grant }), work);
  }

  /** Returns the steps whose work the verdict ends: its subjects, and the reviews that had approved them. */
  #sendBack(review: Step, { intent, at }: Deed<'review'>, turn: Turn): Step[] {
    const outcomeOf = ({ step, grant }: Work) => this.chain.doc.attempts.get(keyOf({ step: step.id, grant }))?.outcome;
    const named = intent.subjects && new Set(intent.subjects);
    const judged = [...review.subjects]
      .flatMap((subject) => (named?.has(subject.id) === false ? [] : (this.standing(subject) ?? [])))
      .filter((work) => !(this.#shaken.has(work.step) && outcomeOf(work) === 'withdrawn'));
    const approvals = [...new Set(judged.flatMap(({ step }) => step.reviews))].flatMap(
      (step) => this.standing(step) ?? [],
    );

    return [...judged, ...approvals].map((work) => {
      work.until = at;
      work.fate = work.step.isJudge ? 'withdrawn' : intent.decision === 'reject' ? 'rejected' : 'revision_requested';
      if (outcomeOf(work) !== work.fate) {
        turn.report('Attributable', `a verdict of ${intent.decision} was left without its effect`, work.step.id);
      }
      return work.step;
    });
  }

  #setAside(work: Work, until: number, turn: Turn): void {
    work.until = until;
    if (this.#shaken.has(work.step)) return;
    turn.report(
      'Attributable',
      `the result of grant ${work.grant} was set aside with no verdict against it`,
      work.step.id,
    );
  }

  #compareWithDoc(step: Step, turn: Turn): void {
    const { status, grant, agent } = this.chain.doc.step(step.id);
    const work = this.standing(step);
    if (work && !(showsResult(status) && work.grant === grant)) this.#setAside(work, turn.end, turn);
    if (showsResult(status) && !(work?.grant === grant && work.by === agent)) {
      turn.report('Attributable', `it is ${status}, but no signed result of its agent's stands for it`, step.id);
    } else if (showsResult(status) && status !== 'completed' && step.group.size === 1) {
      turn.report('Attributable', 'its result needs no review, yet it was not completed', step.id);
    }
  }
}
