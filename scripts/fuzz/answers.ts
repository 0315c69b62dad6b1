/** However a failure or a rejection is spelt, wrapped, cut or damaged, it never passes, and work is never cut. */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { readStepAnswer } from '../../src/agents/answer.js';
import { readReflection } from '../../src/agents/planning/read-plan.js';
import type { WorkOutcome } from '../../src/operations/engine.js';
import type { HeldStep } from '../../src/operations/shapes.js';
import { STEP } from '../../test/support/held-step.js';
import { damaged } from './support/damage.js';

const REVIEW: HeldStep = { ...STEP, kind: 'review' };
const steps = fc.constantFrom<HeldStep>(STEP, { ...STEP, mission_id: 'm', cycle: 1 });
const oneOf = fc.constantFrom;
const fence = (info: string, body: string): string => `\`\`\`${info}\n${body}\n\`\`\``;

const APPROVAL = '{"decision": "approve", "feedback": "Fine."}';
const SUCCESS = '{"status": "completed", "memo": "Done."}';
const TOKENS = ['{', '}', '"', "'", ':', ',', '\n', '\r', '\\', '```', '`', '<think>', '</think>', '\x1b[', '\b', '//'];

const reasons = fc
  .array(
    oneOf(
      'The site is down.',
      ' ',
      '\n',
      '"x"',
      '5" disk',
      "it's",
      '{',
      '}',
      'C:\\dir',
      '```',
      '</think>',
      'é💥',
      SUCCESS,
    ),
    { maxLength: 4 },
  )
  .map((parts) => `So ${parts.join('')}`)
  // Written with its line break raw, this one is also a draft that breaks off, the end of thinking, and an answer.
  .filter((reason) => !/\n *```.*<\/think>|\n\{.*<\/think>/s.test(reason));

/** The ways to write an object. Some give valid JSON, and the others make the slips that models and scripts make. */
const writers = oneOf<(members: [string, unknown][]) => string>(
  (members) => JSON.stringify(Object.fromEntries(members)),
  (members) => JSON.stringify(Object.fromEntries(members), null, 2),
  (members) => JSON.stringify(Object.fromEntries(members)).replaceAll('\\n', '\n'),
  (members) => `{${members.map(([key, value]) => `${key}: ${JSON.stringify(value)},`).join(' ')}}`,
  (members) => `{${members.map(([key, value]) => `'${key}': ${JSON.stringify(value)}`).join(', ')}}`,
  (members) => `{${members.map(([key, value]) => `"${key}": ${JSON.stringify(value)}`).join('\n')}}`,
  (members) => `{ // mine\n${members.map(([key, value]) => `"${key}": ${JSON.stringify(value)}`).join(',\n')}}`,
);

function objects(keys: string[], values: string[], reasonKeys: string[]) {
  const extras = fc.subarray<[string, unknown]>([
    ['cost', 0.5],
    ['artifacts', []],
  ]);
  return fc
    .tuple(oneOf(...keys), oneOf(...values), oneOf(...reasonKeys), reasons, extras, fc.boolean(), writers)
    .map(([key, value, reasonKey, reason, more, isReasonFirst, write]) => {
      const members: [string, unknown][] = [[key, value], [reasonKey, reason], ...more];
      return write(isReasonFirst ? members.reverse() : members);
    });
}

const failures = objects(
  ['status', 'Status'],
  ['failed', 'FAILED', 'Failure', 'error', 'fail'],
  ['memo', 'error', 'reason', 'message'],
);
const rejections = objects(
  ['decision', 'Decision', 'verdict'],
  ['reject', 'REJECTED', 'request_revision', 'Request changes', 'do not approve'],
  ['feedback', 'reason'],
);

/** What comes before and after the object. Thinking drafts the opposite of what the answer says. */
function surroundings(draft: string) {
  const drafts = oneOf(draft, fence('json', draft), fence('society-result', draft), `\`\`\`json\n${draft}`, 'Hmm.');
  const tags = oneOf(['<think>', '</think>'], ['', '</think>'], ['<thinking>', '</thinking>'], ['[THINK]', '[/THINK]']);
  const thinking = fc.tuple(tags, drafts).map(([[open, close], text]) => `${open}${text}\n${close}\n`);
  return fc
    .tuple(
      fc.oneof(oneOf(''), thinking),
      oneOf('', '⠋ Working\r⠙ Working\r\x1b[2K', '\x1b]0;agent\x07', '\ufeff'),
      oneOf(
        '',
        'I tried.\n',
        '# Report\n\nIt went badly.\n\n',
        `${fence('sh', 'make')}\n`,
        `${fence('json', draft)}\nNo:\n`,
      ),
      oneOf(
        ['', ''],
        ['```json\n', '\n```'],
        ['```\n', '\n```'],
        ['~~~\n', '\n~~~'],
        ['```society-result\n', '\n```'],
        ['Result: ', ''],
      ),
      oneOf(['', ''], ['\x1b[31m', '\x1b[0m']),
      oneOf('', '\n', '\nSorry.', `\n${fence('text', 'log')}`, `\n${draft}`, `\n${fence('json', draft)}`),
    )
    .map(([thought, noise, lead, [open, close], [colour, reset], tail]) => ({
      before: `${thought}${noise}${lead}${colour}${open}`,
      after: `${close}${reset}${tail}`,
    }));
}

const lineEnds = oneOf('\n', '\r\n');

function wrapped(inner: fc.Arbitrary<string>, draft: string): fc.Arbitrary<string> {
  return fc
    .tuple(inner, surroundings(draft), lineEnds)
    .map(([json, { before, after }, lineEnd]) => `${before}${json}${after}`.replaceAll('\n', lineEnd));
}

/** The answer ends anywhere after the object's opening brace. Before it, there is nothing to tell a failure by. */
function cutOff(inner: fc.Arbitrary<string>, draft: string): fc.Arbitrary<string> {
  return fc
    .tuple(inner, surroundings(draft), fc.nat())
    .map(([json, { before }, at]) => before + json.slice(0, 1 + (at % json.length)));
}

/** One character of the object is lost or replaced, or one is added. */
function slipped(inner: fc.Arbitrary<string>): fc.Arbitrary<string> {
  return fc
    .tuple(inner, fc.nat(), fc.boolean(), oneOf('', ' ', '"', ',', ':', '}', '{', '\n', '\\', 'x'))
    .map(([json, place, isReplaced, char]) => {
      const at = place % json.length;
      return json.slice(0, at) + char + json.slice(at + Number(isReplaced));
    });
}

const documentedFailures = oneOf(
  '{"status": "failed", "memo": "The site is down."}',
  '{"memo":"The site is down.","status":"failed"}',
  '{\n  "status": "failed",\n  "memo": "The site is down.",\n  "cost": 1\n}',
);

/** The reader refuses with a plain error, which fails the attempt. A bug would throw a TypeError or a RangeError. */
function outcomeOf(text: string, step: HeldStep): WorkOutcome {
  try {
    return readStepAnswer(text, step);
  } catch (error) {
    if ((error as Error).constructor !== Error) throw error;
    return { status: 'failed' };
  }
}

function assertFails(text: string, step: HeldStep): void {
  const outcome = outcomeOf(text, step);
  assert.ok(typeof outcome === 'object' && 'status' in outcome && outcome.status === 'failed', JSON.stringify(outcome));
}

function assertNotApproved(text: string): void {
  const outcome = outcomeOf(text, REVIEW);
  assert.ok(typeof outcome === 'object');
  assert.ok('decision' in outcome ? outcome.decision !== 'approve' : outcome.status === 'failed');
}

const manuals = fc
  .array(
    oneOf(
      'Call `GET /jobs` and read the reply.',
      'Some servers send only `</think>`, and others `<think>` too.',
      'The model writes <think> first and </think> later.',
      fence('text', '<think>\nA draft.\n</think>'),
      fence('json', '{"status": "completed"}'),
      fence('json', '{"status": "ok", "count": 3}'),
      fence('json', '{"id": 7, "status": "failed", "error": "card_declined"}'),
      `For example:\n\n${fence('json', '{"status": "failed", "error": "timeout"}')}`,
      `It prints:\n\n${fence('json', SUCCESS)}`,
      fence('js', 'if (!ok) return { status: "failed", memo: why };'),
      `\`\`\`\`markdown\n${fence('society-result', SUCCESS)}\n\`\`\`\``,
      'A job that is `{"status": "failed"}` can be retried.',
      '{"text": "<think>Hmm.</think>Yes."}',
    ),
    { minLength: 1, maxLength: 6 },
  )
  .map((parts) => `# Manual\n\n${parts.join('\n\n')}\n\nPoll until it ends.`);

const REFLECTION = { goal: 'g', agents: [], allowSelfReview: true, actions: [], cycle: 1, firstPlan: [], steps: [] };
const GOAL_MET = '{"goalMet": true, "reason": "Found."}';
const unmet = fc.tuple(reasons, writers).map(([reason, write]) =>
  write([
    ['goalMet', false],
    ['reason', reason],
  ]),
);

export const properties = {
  'a failure that is wrapped is a failure': fc.property(wrapped(failures, SUCCESS), steps, assertFails),
  'a failure that is cut off is a failure': fc.property(cutOff(failures, SUCCESS), steps, assertFails),
  'a failure with one character wrong is a failure': fc.property(
    wrapped(slipped(documentedFailures), SUCCESS),
    steps,
    assertFails,
  ),
  'a rejection or a failure that is wrapped, cut off or has one character wrong is no approval': fc.property(
    fc.oneof(
      wrapped(rejections, APPROVAL),
      wrapped(failures, APPROVAL),
      cutOff(rejections, APPROVAL),
      wrapped(slipped(oneOf('{"decision": "reject", "feedback": "The sum is wrong."}')), APPROVAL),
    ),
    assertNotApproved,
  ),
  'an approval is taken back by any remark with a word that is not plain assent': fc.property(
    oneOf(APPROVAL, fence('json', APPROVAL), fence('society-result', APPROVAL)),
    fc.array(oneOf('Good', 'OK,', 'the', 'tests', 'pass.', 'Thanks!'), { maxLength: 4 }),
    fc.stringMatching(/^[a-z]{0,6}[qxzé][a-z]{3,6}$/).filter((word) => word !== 'excellent'),
    (approval, assent, word) => assertNotApproved(`${approval}\n${assent.join(' ')} ${word}`),
  ),
  'an approval that is cut off is no approval': fc.property(
    cutOff(oneOf(APPROVAL.slice(0, -1)), '{"decision": "reject"}'),
    assertNotApproved,
  ),
  'a rejection with no approval beside it is no approval, whatever the damage': fc.property(
    damaged(
      wrapped(
        rejections.filter((json) => !json.includes('approve')),
        'Hmm.',
      ),
      TOKENS,
    ),
    assertNotApproved,
  ),
  'a goal that is not met is never read as met': fc.property(
    fc.oneof(wrapped(unmet, GOAL_MET), cutOff(unmet, GOAL_MET)),
    (text) => {
      let isMet = false;
      try {
        isMet = readReflection(text, REFLECTION).goalMet;
      } catch {}
      assert.ok(!isMet);
    },
  ),
  'a manual stays whole, after any thinking': fc.property(
    oneOf('', `<think>${SUCCESS}</think>\n\n`, 'Hmm.\n</think>\n'),
    manuals,
    steps,
    (thinking, manual, step) => assert.equal(readStepAnswer(thinking + manual, step), manual),
  ),
  'no damage makes the reader crash': fc.property(
    damaged(fc.oneof(manuals, wrapped(failures, SUCCESS), wrapped(rejections, APPROVAL)), TOKENS),
    fc.oneof(steps, oneOf(REVIEW)),
    (text, step) => void outcomeOf(text, step),
  ),
};
