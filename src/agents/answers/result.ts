/** Reads the answer to any step but a review. */
import { messageOf } from '../../errors.js';
import { nearNames } from '../../near-names.js';
import { parseInput } from '../../operations/parse.js';
import { type HeldStep, resultSchema, type StepResult } from '../../operations/shapes.js';
import { findingsShape } from '../../rules/knowledge/findings.js';
import {
  COMMON_NAMES,
  failedStatusLine,
  failureOf,
  hasForeignKeys,
  IF_EXAMPLE,
  isOwnFailure,
  isShown,
  looseFailureIn,
  RESULT_NAMES,
} from './failure.js';
import { fieldsOf } from './fields.js';
import { MARK } from './forms.js';
import { type Answer, type Found, plain, valuesOf } from './objects.js';
import { isAssent } from './prose.js';
import { inputTexts, isQuotedFrom } from './quotation.js';

const RESULT_KEYS = COMMON_NAMES.map(plain);
const FINDINGS = Object.keys(findingsShape).map(plain);
const COMPLETED = /^(?:completed?|success(?:ful)?|succeeded|done|ok)$/;

const has = (found: Found, ...keys: string[]): boolean => valuesOf(found, ...keys).length > 0;
const keysOf = ({ members }: Found): string[] => members.map(({ key }) => plain(key));

/** `memo` replaces the object's own. */
export function resultOf(answer: Answer, found: Found, memo?: string): StepResult {
  try {
    const fields = fieldsOf(found, RESULT_NAMES);
    // The status as it was written decides, since a repair may lose it.
    const [written = 'completed'] = valuesOf(found, 'status');
    const status = COMPLETED.test(plain(written)) ? (fields.status ?? written) : written;
    const isCompleted = typeof status === 'string' && COMPLETED.test(plain(status));
    const result = parseInput(resultSchema, {
      memo: answer.around(found),
      ...fields,
      status: isCompleted ? 'completed' : status,
    });
    return memo === undefined ? result : { ...result, memo };
  } catch (error) {
    throw new Error(`The result cannot be read: ${messageOf(error)}`);
  }
}

function isValidResult(answer: Answer, found: Found): boolean {
  try {
    resultOf(answer, found);
    return true;
  } catch {
    return false;
  }
}

/** JSON is often the work itself, as `{"status": "ok"}` is. An object that is meant as a result fails if it is a bad one. */
function isMeantAsResult(answer: Answer, found: Found, step: HeldStep): boolean {
  const isInMission = step.mission_id !== undefined;
  const keys = keysOf(found);
  const hasOnlyResultKeys = keys.every((key) => RESULT_KEYS.includes(key));
  const isCompleted = valuesOf(found, 'status').some((status) => plain(status) === 'completed');
  const hasData = has(found, 'output', 'steps');
  if (hasData && keys.every((key) => [...RESULT_KEYS, 'output', 'steps'].includes(key))) {
    const isAskedFor = (step.output && has(found, 'output')) || (step.expands && has(found, 'steps'));
    if (isAskedFor || has(found, 'memo') || (isCompleted && !has(found, 'steps'))) return true;
  }
  if (has(found, 'artifacts') && (found.text.includes('artifact_type') || (isCompleted && hasOnlyResultKeys)))
    return true;
  if (has(found, 'memo')) {
    const isMisspelt = (key: string) => nearNames(key, RESULT_KEYS).length > 0 && key.length > 4;
    return isCompleted || !hasForeignKeys(found) || keys.every((key) => RESULT_KEYS.includes(key) || isMisspelt(key));
  }
  // A mission would lose what was learnt without a word, if a slip in one card made a memo of it all.
  if (isInMission && keys.some((key) => FINDINGS.includes(key)) && (isCompleted || hasOnlyResultKeys)) return true;
  if (!hasOnlyResultKeys || (has(found, 'status') && !isCompleted) || found.place === 'code') return false;
  const isUsage = keys.every((key) => key === 'cost' || key === 'tokens');
  if (isUsage && (keys.length === 0 || found.place === 'prose' || answer.around(found) === '')) return false;
  return isValidResult(answer, found);
}

/** Whether it breaks off where it may have gone on to report a failure. */
function isCutResult(answer: Answer, found: Found, answerKeys: string[]): boolean {
  if (found.isClosed || (answer.isInDocument(found) && isShown(answer, found))) return false;
  if (!answer.isLast(found) && found.place === 'code' && !found.text.startsWith('{"')) return false;
  const standsAlone = answer.startsLine(found) || answer.leadIn(found).endsWith(':');
  if (!answer.isLast(found) && (!standsAlone || (answer.isInDocument(found) && found.isAbridged))) return false;
  const [first = '', ...others] = keysOf(found);
  if (found.members.every(({ value }) => value === '')) return standsAlone;
  const isStart = (key: string) => key === first || (others.length === 0 && key.startsWith(first));
  return [...answerKeys, 'error', 'reason', 'message'].some(isStart) || others.includes('memo');
}

/** A status that is neither of the two may be a failure, so no later result replaces it. */
function hasUnknownStatus(answer: Answer, found: Found): boolean {
  const isUnknown = valuesOf(found, 'status').some((status) => !COMPLETED.test(plain(status)));
  if (!isUnknown || !has(found, 'memo', 'reason') || hasForeignKeys(found) || found.isNested) return false;
  return !isShown(answer, found);
}

/** A document that goes on from a bare failure to a bare success is listing the statuses of something else. */
function areSamples(answer: Answer, failure: Found, later: Found): boolean {
  const isSample = (found: Found) => found.place === 'block' && answer.isInDocument(found) && !has(found, 'memo');
  const isCompleted = valuesOf(later, 'status').some((status) => COMPLETED.test(plain(status)));
  return isCompleted && failure.isClosed && isSample(failure) && isSample(later);
}

/** The result that an unmarked object gives, or nothing if the object is part of the work. */
function unmarkedResult(answer: Answer, found: Found, step: HeldStep): StepResult | undefined {
  if (found.place === 'code' || answer.isBeforeBlock(found)) return undefined;
  if (found.place === 'block' && found.outerEnd === found.end && !answer.isLast(found)) return undefined;
  if (!isMeantAsResult(answer, found, step)) return undefined;
  if (answer.around(found) === '') return resultOf(answer, found);

  const isLast = answer.isLast(found);
  const hasAttachments = has(found, 'artifacts', 'output', 'steps', ...FINDINGS);
  const hasUsage = has(found, 'cost', 'tokens');
  if (isShown(answer, found) && !(isLast && found.place === 'block' && (hasAttachments || hasUsage))) return undefined;
  if ((!isLast || found.place === 'prose') && isQuotedFrom(inputTexts(step), found)) return undefined;
  if (!hasAttachments && !has(found, 'memo')) {
    // A bare status says only what is assumed anyway, so nothing is lost by leaving it in the text.
    const leadIn = answer.leadIn(found);
    if (!hasUsage || (leadIn.endsWith(':') && !/usage|used|spent|result/i.test(leadIn))) return undefined;
  }
  if (isLast || (isAssent(answer.after(found)) && !answer.isInDocument(found))) return resultOf(answer, found);
  // The text goes on, so it may be the work and the object a part of it.
  if (answer.isInDocument(found) && !hasAttachments && hasForeignKeys(found)) return undefined;
  return resultOf(answer, found, has(found, 'memo') || !hasAttachments ? answer.text : undefined);
}

/** All the text outside a marked block is the work, so a memo in the block adds to it. */
function markedResult(answer: Answer, found: Found): StepResult {
  const result = resultOf(answer, found);
  const prose = answer.around(found);
  return prose === '' || prose === result.memo ? result : { ...result, memo: `${prose}\n\n${result.memo}`.trimEnd() };
}

/** A memo, or a result. Throws if the answer may be a result that cannot be read. */
export function readResult(answer: Answer, step: HeldStep): StepResult | string {
  let mark: Found | undefined;
  let failure: Found | undefined;
  let unreadable: Found | undefined;
  let last: Found | undefined;
  let loose: string | undefined;
  let from = 0;
  const answerKeys = [...RESULT_KEYS, ...(step.output ? ['output'] : []), ...(step.expands ? ['steps'] : [])];
  for (const found of answer.objects()) {
    loose ??= looseFailureIn(answer, found.gapStart, found.start);
    from = found.end;
    if (found.place === 'marked') {
      if (isOwnFailure(answer, found)) return failureOf(answer, found);
      if (mark && mark.text !== found.text) throw new Error(`The answer has two ${MARK} blocks that differ. Give one.`);
      // What comes before the mark is the work, whatever it looks like.
      [mark, failure, unreadable, loose] = [found, undefined, undefined, undefined];
    } else if (isOwnFailure(answer, found)) failure = failure && has(failure, 'memo') ? failure : found;
    else if (isCutResult(answer, found, answerKeys) || hasUnknownStatus(answer, found)) unreadable = found;
    if (failure && areSamples(answer, failure, found)) failure = undefined;
    if (found.place !== 'prose' || keysOf(found).some((key) => answerKeys.includes(key))) last = found;
  }
  if (failure) return failureOf(answer, failure);
  loose ??= looseFailureIn(answer, from, answer.text.length);
  if (!mark) loose ??= failedStatusLine(answer);
  if (loose) throw new Error(`The answer reports a failure, though not as a JSON object: ${loose}\n\n${IF_EXAMPLE}`);
  answer.checkBlocks();
  // This throws, with the cause.
  if (unreadable) return resultOf(answer, unreadable);
  if (mark) return markedResult(answer, mark);
  return (last && unmarkedResult(answer, last, step)) ?? answer.text;
}
