import { expect, test } from 'vitest';
import { readPrintedQuestion } from '../../src/agents/answer.js';
import { promptOf } from '../../src/agents/prompt.js';
import { block, mark, read } from '../answers/support.js';
import { STEP } from '../support/held-step.js';
import { DATABASE } from './support.js';

const ASKS = { status: 'needs_input', ...DATABASE };
const LINE = JSON.stringify(ASKS);
const BUILD = { goal: 'Build a todo app', step_id: 'storage', description: 'Add storage.' };
const KINDS = [
  {},
  { kind: 'review' },
  { kind: 'verification', subjects: ['a'] },
  { output: { type: 'object' } },
  { expands: true },
] as object[];

test.each([
  LINE,
  `\ufeff${LINE}\r\n`,
  block(ASKS),
  mark(ASKS),
  `${LINE}\nPlease let me know.`,
  LINE.replace('needs_input', 'Needs-Input'),
])('any kind of step asks with %j', (text) => {
  for (const kind of KINDS) expect(read(text, kind)).toMatchObject(ASKS);
});

test('the text around a question is the work so far, and its usage counts', () => {
  expect(read(`I drew the schema.\n\n${mark({ ...ASKS, cost: 1 })}`)).toMatchObject({
    memo: 'I drew the schema.',
    cost: 1,
  });
  expect(read(`${LINE}\n{"tokens": 7}`)).toMatchObject({ ...ASKS, tokens: 7 });
});

test('a model that is held to a schema asks in its memo', () => {
  const text = '{"memo": "Which year?", "output": null, "status": "needs_input"}';
  expect(read(text, { output: { type: 'number' } })).toMatchObject({ status: 'needs_input', question: 'Which year?' });
});

test.each([{}, { question: ' ' }, { question: 'Which?', choices: 'a' }])(
  'a question of %j fails, and says why',
  (fields) => {
    const memo = expect.stringContaining('The question cannot be read');
    expect(read(mark({ status: 'needs_input', ...fields }))).toMatchObject({ status: 'failed', memo });
  },
);

test.each([
  JSON.stringify(DATABASE),
  `# Asking\n\nPrint this:\n\n${block(ASKS)}\n\nThe step then waits.`,
  `A command can print, for example: \`${LINE}\``,
])('%j is work', (text) => {
  expect(read(text)).toBe(text);
});

test('a marked result outweighs a question that the work shows, and a schema may ask for that status', () => {
  expect(read(`${block(ASKS)}\n\n${mark({ status: 'completed' })}`)).toMatchObject({ status: 'completed' });
  const output = { type: 'object', properties: { status: { type: 'string' } } };
  expect(read('{"status": "needs_input"}', { output })).toMatchObject({ output: { status: 'needs_input' } });
});

test('a named command asks only with the last thing that it prints', () => {
  expect(readPrintedQuestion(`Checking…\n${LINE}\n`, STEP)).toMatchObject(ASKS);
  for (const text of [`${LINE}\n3 passed`, 'Postgres or SQLite?'])
    expect(readPrintedQuestion(text, STEP)).toBeUndefined();
});

test.each([
  'Postgres or SQLite?',
  'Which database?',
  'Should I use Postgres or SQLite?',
  '**Which database should I use?**\n\n1. Postgres\n2. SQLite',
  'I can use either Postgres or SQLite. Which do you prefer?',
  'Before I start, I need to know one thing: do you want Postgres or SQLite?',
  'I have two questions:\n\n1. Which database should I use?\n2. Is there an existing schema?\n\nPlease let me know.',
  'Could you clarify what “storage” means here?',
])('%j is a question', (question) => {
  for (const description of ['Add storage.', 'Add storage. Ask if anything is unclear.'])
    expect(read(question, { ...BUILD, description })).toEqual({ status: 'needs_input', question });
});

test.each<[string, object?]>([
  ['I added SQLite storage. Should I add Postgres too?'],
  ['Done. Postgres or SQLite?'],
  ['Why pay for a server? SQLite is enough.'],
  ['Who has not lost a file?'],
  ['Is there anything else I can do?'],
  ['Would you like me to also add tests?'],
  ['Q: Postgres or SQLite?\nA: SQLite.'],
  ['# FAQ\n\nWhich database should I use?'],
  ['- Added a table\n- Added an index\n\nShould I go on?'],
  ['What causes tides?\nHow high do they get?'],
  ['Tea or coffee?', { description: 'Write one question for the poll.' }],
  ['Which database should I use?', { goal: 'Write a FAQ' }],
  ['Do you want a bag?', { description: 'Translate it into English.' }],
  ['Would you like fries?', { description: 'Suggest a tagline.' }],
  ['Do you have a pet?', { description: 'Think of something to ask the user.' }],
  ['Tea or coffee?', { inputs: [{ step_id: 'a', memo: 'Tea or coffee?', artifacts: [] }] }],
])('%j is the work', (text, step = {}) => {
  expect(read(text, { ...BUILD, ...step })).toBe(text);
});

test('a prompt says how to ask, shows the answers, and asks nothing if it is echoed', () => {
  const prompt = promptOf({ ...STEP, answers: [{ question: DATABASE.question, answer: 'SQLite, please' }] });
  expect(prompt).toMatch(/Postgres or SQLite\?.*SQLite, please.*"needs_input"/s);
  expect(read(prompt)).toBe(prompt.trimEnd());
});
