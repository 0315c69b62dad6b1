/** Tells an agent's report of its own failure, however it is spelt, from a failure that its work only shows. */
import { distance } from 'fastest-levenshtein';
import { messageOf } from '../../errors.js';
import { nearNames } from '../../near-names.js';
import { parseInput } from '../../operations/parse.js';
import { askingShape, resultSchema, type StepResult } from '../../operations/shapes.js';
import { cut } from '../cutting.js';
import { outsideBlocks } from '../fences.js';
import { type Fields, fieldsOf, usageOf } from './fields.js';
import { MARK, marked } from './forms.js';
import { type Answer, type Found, isNull, plain, valuesOf } from './objects.js';
import { ADMITS_DEFEAT, introducesExample } from './prose.js';
import { type ScannedObject, scanObject } from './scan-object.js';

const QUOTED_CHARS = 4_000;
const REMARK_CHARS = 80;

/** Those of a question are left out, since a quiz has them too. */
export const RESULT_NAMES = Object.keys(resultSchema.shape).filter((name) => !(name in askingShape));
export const REASONS = ['memo', 'error', 'errors', 'reason', 'message', 'errormessage', 'detail', 'details', 'cause'];
const STATUS_KEYS = ['status', 'state', 'result', 'outcome'];
const FLAGS = ['success', 'ok', 'completed', 'failed', 'iserror'];
/** The names that any step's result may have. `output` and `steps` are common in the work itself. */
export const COMMON_NAMES = RESULT_NAMES.filter((name) => name !== 'output' && name !== 'steps');
const KNOWN_KEYS = new Set([...COMMON_NAMES.map(plain), ...REASONS, ...STATUS_KEYS, ...FLAGS]);

const FAILED =
  'fail|err|fatal|abort|cancel|block|incomplete|unsuccessful|unable|crash|timed?.?out|gave.?up|not.?(?:complete|done|ok)';
const FAILED_WORD = new RegExp(`^\\W{0,4}(?:${FAILED})`, 'i');
const CLAIM = String.raw`\bstatus\W{1,16}(?:${FAILED})`;
const MAY_CLAIM_FAILURE = new RegExp(`${CLAIM}|failed"`, 'i');
/** A failure that has lost its opening, or was never JSON: before a memo, or at the end of a member. */
const LOOSE_FAILURE = new RegExp(
  [
    String.raw`(?:${CLAIM}\w{0,8}|failed(?="))\W{1,20}memo[\\"'”’]{0,3} ?[:=]`,
    String.raw`\bstatus["']\s{0,8}:\W{1,8}(?:${FAILED})\w{0,8}["']\s{0,8}(?:\}|,\s{0,8}["'])`,
    String.raw`failed"\s{0,8}\}`,
  ].join('|'),
  'i',
);
const OPENS_WITH_FAILURE = new RegExp(
  String.raw`^(?:\W{0,8}(?:json|yaml)\b)?\W{0,8}${CLAIM}\w{0,8}(?:\W{0,8}$|\W{1,20}(?:error|reason|message)\W{0,2}:)`,
  'i',
);

/** Whether it has members that no report of a result would have, as an API's response does. */
export const hasForeignKeys = ({ members }: Found): boolean => members.some(({ key }) => !KNOWN_KEYS.has(plain(key)));

export const isSet = (value: string): boolean => !isNull(value) && !/^(?:|false|0|none|\[\s*\]|\{\s*\})$/i.test(value);

export function saysFailed(answer: Answer, found: Found): boolean {
  const isFailedStatus = found.members.some(({ key, value }) => {
    const isFailed = FAILED_WORD.test(value) || (/^f\w{3,6}$/i.test(value) && nearNames(value, ['failed']).length > 0);
    if (!isFailed) return false;
    return nearNames(key, ['status']).length > 0 || (STATUS_KEYS.includes(plain(key)) && !hasForeignKeys(found));
  });
  if (isFailedStatus || valuesOf(found, 'iserror').some(isSet)) return true;
  const isForeign = hasForeignKeys(found);
  const isFlagged =
    valuesOf(found, 'error', 'failed').some((value) => isSet(value) && !(isForeign && /^[\d.-]+$/.test(value))) ||
    valuesOf(found, 'status', 'success', 'ok', 'completed').some((value) => /^false$/i.test(value));
  return isFlagged && (found.place === 'marked' || !isForeign || answer.isLast(found));
}

function isValidJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Whether a failure is inside it: in an envelope, or run together with JSON that broke off before. */
function hidesFailure(found: Found): boolean {
  const isEnvelope = found.members.length === 1 || valuesOf(found, 'result', 'response').length > 0;
  if (isEnvelope && !found.members[0]?.value.startsWith('[') && LOOSE_FAILURE.test(found.text)) return true;
  if (found.isClosed && (found.isAbridged || isValidJson(found.text))) return false;
  // Code has bare keys, and is no JSON that was damaged. A memo that only ends in the word is no failure either.
  const isCompleted = valuesOf(found, 'status').some((status) => plain(status) === 'completed');
  return /(?:"status|status")\W{1,12}fail/i.test(found.text) || (!isCompleted && /"memo"/.test(found.text));
}

/** Whether the text presents the object as an example or as code, or has it in a code span inside a sentence. */
export function isShown(answer: Answer, found: Found): boolean {
  const isInSpan = found.place === 'prose' && found.outerStart === found.start - 1;
  if (isInSpan && !answer.startsLine(found) && /^[ ,)]+[a-z|]/.test(answer.after(found).slice(0, 8))) return true;
  if (isInSpan && answer.isInDocument(found) && !answer.startsLine(found)) return true;
  return introducesExample(answer.leadIn(found), answer.isInDocument(found));
}

/** A key that is one character off, or has run into its value through a lost quote, may have been the memo. */
const mayHaveMemo = ({ members }: Found): boolean =>
  members.some(({ key }) => /["\\]|\bmemo\b|^\W*$/i.test(key) || distance(plain(key), 'memo') <= 1);

/** Whether it is inside a line of a program, as a literal or a type. */
function isSourceCode(answer: Answer, found: Found): boolean {
  if (answer.startsLine(found)) return false;
  const hasBareKeys = /^\{\s*\w+ ?:/.test(found.text);
  if (found.place === 'code') return isShown(answer, found) || (hasBareKeys && answer.isInDocument(found));
  return hasBareKeys && answer.isInDocument(found) && valuesOf(found, 'status', 'memo').length === 0;
}

/** Whether it is next to an object with the same keys, as in JSON Lines. A last one that gives a reason is a report. */
function isRecord(answer: Answer, found: Found): boolean {
  const shapeOf = ({ members }: ScannedObject) =>
    members.flatMap(({ key }) => (REASONS.includes(plain(key)) ? [] : key)).join();
  const isAlike = (start: number) => shapeOf(scanObject(answer.text, start)) === shapeOf(found);
  const next = /^[\s,]{0,40}\{/.exec(answer.after(found))?.[0];
  if (next && isAlike(found.outerEnd + next.length - 1)) return true;
  if (found.previousStart === undefined || found.start - found.gapStart > 40) return false;
  return isAlike(found.previousStart) && !(answer.isLast(found) && valuesOf(found, ...REASONS).length > 0);
}

/** A failure counts as part of the work only on good evidence, since the opposite mistake costs no more than a retry. */
function isPartOfWork(answer: Answer, found: Found): boolean {
  if (found.place === 'marked') return false;
  const [isLast, isInDocument] = [answer.isLast(found), answer.isInDocument(found)];
  if (isSourceCode(answer, found)) return true;
  if (found.isNested && isInDocument) return true;
  if (mayHaveMemo(found)) return isInDocument && found.place !== 'block' && isShown(answer, found);
  const isForeign = hasForeignKeys(found);
  if (isForeign && isRecord(answer, found)) return true;
  const [leadIn, after] = [answer.leadIn(found), answer.after(found).slice(0, REMARK_CHARS)];
  if (!found.isClosed || ADMITS_DEFEAT.test(leadIn) || ADMITS_DEFEAT.test(after)) return false;
  if (!answer.startsLine(found) && /[a-z]$/.test(leadIn) && after !== '') return true;
  if (isShown(answer, found)) return isForeign || !isLast || answer.isUnderHeading(found);
  return (
    isForeign && (found.place === 'code' || (isInDocument && (found.place === 'block' || !answer.startsLine(found))))
  );
}

export function isOwnFailure(answer: Answer, found: Found): boolean {
  if (saysFailed(answer, found)) return !isPartOfWork(answer, found);
  return MAY_CLAIM_FAILURE.test(found.text) && !isPartOfWork(answer, found) && hidesFailure(found);
}

/** The failure that the text between two objects reports, as in YAML or in JSON that has lost its opening. */
export function looseFailureIn({ text }: Answer, start: number, end: number): string | undefined {
  const prose = text.slice(start, end);
  if (prose.length < 'status:fail'.length) return undefined;
  const at = start === 0 && OPENS_WITH_FAILURE.test(prose) ? 0 : prose.search(LOOSE_FAILURE);
  return at < 0 ? undefined : prose.slice(at, at + QUOTED_CHARS).trim();
}

const STATUS_LINE = /^[#*_ -]{0,8}status[*_]{0,2} ?:[*_ ]{0,8}(?:[❌✅] ?)?(\w{1,20}).{0,200}/gim;

/** A line such as "Status: failed". Several that differ are a list of other things' statuses. */
export function failedStatusLine({ text }: Answer): string | undefined {
  let failed: string | undefined;
  for (const prose of outsideBlocks(text)) {
    for (const [line, word = ''] of prose.matchAll(STATUS_LINE)) {
      if (!/^(?:fail|error|abort)/i.test(word)) return undefined;
      failed = line;
    }
  }
  return failed;
}

export const IF_EXAMPLE = `If that is part of the work, end the answer with a ${MARK} block:\n${marked('{"status": "completed"}')}`;

function resultOf(answer: Answer, found: Found): StepResult & { memo: string } {
  const said = cut(found.text, QUOTED_CHARS);
  let fields: Fields;
  try {
    fields = fieldsOf(found, [...RESULT_NAMES, ...REASONS]);
  } catch (error) {
    return { memo: `The answer reports a failure. ${messageOf(error)} It said: ${said}` };
  }
  const { cost: _cost, tokens: _tokens, ...rest } = fields;
  const reasons = REASONS.flatMap((key) => rest[key] || []);
  const reason = reasons.map((one) => (typeof one === 'string' ? one : JSON.stringify(one))).join('\n');
  const memo = reason || answer.around(found) || said;
  const others = Object.entries(rest).filter(([key]) => ![...REASONS, ...STATUS_KEYS, ...FLAGS].includes(plain(key)));
  try {
    return parseInput(resultSchema, { ...Object.fromEntries(others), memo });
  } catch (error) {
    return { memo: `${memo}\n\nThe rest of the result cannot be read: ${messageOf(error)}` };
  }
}

/** A failure stays one whatever else is wrong with it, and keeps its reason and what it used. */
export function failureOf(answer: Answer, found: Found, ifWork = `\n\n${IF_EXAMPLE}`): StepResult {
  const result = resultOf(answer, found);
  const mayBeWork = found.place !== 'marked' && (answer.isInDocument(found) || hasForeignKeys(found));
  return {
    ...result,
    ...usageOf(found),
    status: 'failed',
    memo: mayBeWork ? result.memo + ifWork : result.memo,
  };
}
