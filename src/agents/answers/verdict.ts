/** Reads the answer to a review. */
import { messageOf } from '../../errors.js';
import { parseInput } from '../../operations/parse.js';
import { type HeldStep, type StepResult, type Verdict, verdictSchema } from '../../operations/shapes.js';
import { doubtAbout, HOW_TO_END } from './doubt.js';
import { failureOf, isOwnFailure, isSet, looseFailureIn } from './failure.js';
import { fieldsOf, usageOf } from './fields.js';
import { MARK } from './forms.js';
import { type Answer, type Found, plain, valuesOf } from './objects.js';
import { I_REJECT, MAY_REJECT } from './prose.js';
import { inputTexts, isQuotedFrom } from './quotation.js';

const QUOTED_CHARS = 300;

const SPELLINGS: [Verdict['decision'], RegExp][] = [
  ['approve', /^approved?$/],
  ['reject', /^reject(?:ed)?$/],
  ['request_revision', /^(?:(?:request|needs)(?:revisions?|changes)|(?:revision|changes)requested|revise)$/],
];
const DECISION_KEYS = ['decision', 'verdict'];
const ONE_WORD = /^[\s"'`*#]*(?:(?:decision|verdict)[\s*]*:[\s"'`*]*)?([a-z _-]+)[\s"'`*.!]*$/i;
const ANY_VERDICT = /decision\\*["']\s*:/i;
const OTHER_VERDICT =
  /\b(?:decision|verdict)["'”’]?\s{0,8}:?\s{0,8}["'“‘]\s{0,8}(?:re[jqv]|needs|changes)|["'](?:reject(?:ed)?|request_revision)["']\s{0,8}(?:\}|,\s{0,8}["']\w{1,20}["']:)/i;

const decisionOf = (word: string) => SPELLINGS.find(([, spelling]) => spelling.test(plain(word)))?.[0];
const approves = (found: Found): boolean =>
  valuesOf(found, ...DECISION_KEYS).every((word) => decisionOf(word) === 'approve');

function verdictOf(answer: Answer, found: Found): Verdict {
  try {
    // Models add fields of their own, and fill in the optional ones with nothing.
    const { decision, verdict, feedback, subjects } = fieldsOf(found, [...DECISION_KEYS, 'feedback', 'subjects']);
    const word = decision ?? verdict;
    const isLines = Array.isArray(feedback) && feedback.every((line) => typeof line === 'string');
    return parseInput(verdictSchema, {
      decision: (typeof word === 'string' && decisionOf(word)) || word,
      feedback: isLines ? feedback.join('\n') : (feedback ?? answer.around(found)),
      subjects: Array.isArray(subjects) && subjects.length === 0 ? undefined : subjects,
      ...usageOf(found),
    });
  } catch (error) {
    throw new Error(`The review gave no verdict that can be read: ${messageOf(error)}`);
  }
}

function doubtAboutApproval(answer: Answer, found: Found, step: HeldStep): string | undefined {
  const isDenied =
    !approves(found) ||
    OTHER_VERDICT.test(found.text) ||
    valuesOf(found, 'error').some(isSet) ||
    valuesOf(found, 'feedback').some((text) => decisionOf(/^[\w ]*/.exec(text)?.[0] ?? '')?.startsWith('re')) ||
    valuesOf(found, 'approved', 'approve').some((value) => plain(value) !== 'true') ||
    valuesOf(found, 'status', 'result', 'outcome', 'finaldecision').some(
      (word) => (decisionOf(word) ?? 'approve') !== 'approve',
    );
  if (isDenied) return 'its fields disagree';
  if (I_REJECT.test(answer.text) || (found.place !== 'marked' && MAY_REJECT.test(answer.text)))
    return 'the answer also rejects the work in words';
  const sources = inputTexts(step);
  const before = answer.text.slice(0, found.start);
  if (found.place !== 'marked' && (OTHER_VERDICT.test(before) || looseFailureIn(answer, 0, before.length))) {
    return 'a rejection or a failure comes before it';
  }
  const isInProse = found.place === 'prose' && answer.around(found) !== '';
  if (isInProse && sources.some((source) => ANY_VERDICT.test(source))) {
    return 'it has no fence and the inputs hold such JSON too, so it may be a quotation';
  }
  return doubtAbout(answer, found, sources);
}

function unclear(why: string): Error {
  return new Error(`The verdict is unclear, and counts as no verdict: ${why}. ${HOW_TO_END}`);
}

/** Whether the answer to a check is a verdict, which must not be read as a result that passes it. */
export function givesVerdict(answer: Answer): boolean {
  if (answer.text.length < 80 && decisionOf(ONE_WORD.exec(answer.text)?.[1] ?? '')) return true;
  for (const found of answer.objects()) {
    const isOwn = found.place === 'marked' || answer.isLast(found);
    if (isOwn && valuesOf(found, ...DECISION_KEYS).some(decisionOf)) return true;
  }
  return false;
}

/** A verdict, or the reviewer's own failure. Throws if there is neither, or the verdict is in doubt. */
export function readVerdict(answer: Answer, step: HeldStep): Verdict | StepResult {
  const alone = answer.text.length < 80 ? decisionOf(ONE_WORD.exec(answer.text)?.[1] ?? '') : undefined;
  if (alone) return { decision: alone, feedback: '' };

  let last: Found | undefined;
  let failure: Found | undefined;
  let conflict: string | undefined;
  for (const found of answer.objects()) {
    const isVerdict = valuesOf(found, ...DECISION_KEYS).length > 0;
    // What a rejection says of failure is about the work.
    if (!(isVerdict && !approves(found)) && isOwnFailure(answer, found)) {
      failure = found;
      continue;
    }
    if (!isVerdict || (found.place === 'code' && !answer.isLast(found))) continue;
    // A block of its own replaces earlier drafts if it rejects, and only the mark does if it approves.
    const replaces =
      last?.place !== 'marked' && (found.place === 'marked' || (found.place === 'block' && !approves(found)));
    if (replaces) conflict = undefined;
    else if (last && approves(last) !== approves(found)) conflict = 'the answer gives two that differ';
    const isQuotedFailure = failure?.place !== 'marked' && (found.place === 'marked' || !approves(found));
    if (isQuotedFailure) failure = undefined;
    last = found;
  }
  if (failure && (!last || approves(last) || valuesOf(failure, 'memo').length > 0)) {
    if (last && last.start > failure.start) throw unclear('a failure comes before it');
    return failureOf(answer, failure);
  }
  answer.checkBlocks();
  if (!last) {
    throw new Error(
      `The review gave no verdict. It must end with a ${MARK} block of JSON such as {"decision": "request_revision", "feedback": "…"}, ` +
        `but it ended: ${JSON.stringify(answer.text.slice(-QUOTED_CHARS))}`,
    );
  }
  if (conflict) throw unclear(conflict);

  const verdict = verdictOf(answer, last);
  if (verdict.decision === 'approve') {
    const doubt = doubtAboutApproval(answer, last, step);
    if (doubt) throw unclear(doubt);
  } else if (last.place !== 'marked' && !answer.isLast(last) && isQuotedFrom(inputTexts(step), last)) {
    throw unclear('the inputs hold the same JSON, so it may be a quotation');
  }
  return verdict;
}
