/** Reads an answer that asks for input in so many words: a JSON object with the status `needs_input`. */
import { messageOf } from '../../errors.js';
import { parseInput } from '../../operations/parse.js';
import { type HeldStep, resultSchema, type StepResult } from '../../operations/shapes.js';
import { parseValue } from '../../values/json.js';
import { misfitOf } from '../../values/schema.js';
import { isShown, RESULT_NAMES } from './failure.js';
import { fieldsOf } from './fields.js';
import { type Answer, type Found, plain, valuesOf } from './objects.js';
import { declaredIn } from './output.js';
import { inputTexts, isQuotedFrom } from './quotation.js';

const NAMES = [...RESULT_NAMES, 'question', 'choices', 'options'];
const KEYS = NAMES.map(plain);
const MAY_ASK = /needs?[\s_-]?input/i;

const saysNeedsInput = (found: Found): boolean =>
  valuesOf(found, 'status').some((status) => /^needs?input$/.test(plain(status)));

const isUsage = ({ members }: Found): boolean => members.every(({ key }) => key === 'cost' || key === 'tokens');

/** The step's schema may ask for a status of that name. */
function isOutput({ text }: Found, { output }: HeldStep): boolean {
  const value = output && declaredIn(output).has('status') ? parseValue(text) : undefined;
  return output !== undefined && value !== undefined && misfitOf(output, value, 'output') === undefined;
}

function isOwn(answer: Answer, found: Found, step: HeldStep): boolean {
  if (found.place === 'marked') return true;
  if (found.place === 'code' || isOutput(found, step)) return false;
  if (answer.around(found) === '') return true;
  if (found.members.some(({ key }) => !KEYS.includes(plain(key)))) return false;
  return !isShown(answer, found) && !answer.isInDocument(found) && !isQuotedFrom(inputTexts(step), found);
}

/** A model that is held to a schema has no field for the question, and puts it in its memo. */
function questionIn(answer: Answer, found: Found): StepResult {
  const { question, choices, options, memo, artifacts, cost, tokens } = fieldsOf(found, NAMES);
  const prose = answer.around(found);
  const asked = question ?? (memo || prose);
  if (asked === '') throw new Error('question: give the text to ask.');
  const work = [prose, memo].filter((text) => text && text !== asked).join('\n\n');
  const fields = { question: asked, choices: choices ?? options, memo: work, artifacts, cost, tokens };
  return parseInput(resultSchema, { status: 'needs_input', ...fields });
}

/** Throws if the answer asks for input, and its question cannot be read. */
export function readQuestion(answer: Answer, step: HeldStep): StepResult | undefined {
  if (!MAY_ASK.test(answer.text)) return undefined;
  let last: Found | undefined;
  for (const found of answer.objects()) {
    const isReport = found.place === 'marked' || (last?.place !== 'marked' && !isUsage(found));
    if (isReport && (found.place !== 'prose' || valuesOf(found, 'status', 'decision', 'memo').length > 0)) last = found;
  }
  if (!last || !saysNeedsInput(last) || !isOwn(answer, last, step)) return undefined;
  try {
    return questionIn(answer, last);
  } catch (error) {
    throw new Error(`The question cannot be read: ${messageOf(error)}`);
  }
}
