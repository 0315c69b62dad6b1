import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { block, fence, IN_MISSION, mark, read } from './support.js';

const failed = (why: RegExp) => ({ status: 'failed', memo: expect.stringMatching(why) });
const FAILURE = '{"status": "failed", "memo": "The site is down."}';

describe('the work stays whole', () => {
  test.each([
    'Plain words',
    '  indented\n\tand tabbed',
    'one\rtwo\rthree',
    '{"status": "ok", "count": 3}',
    '{"status": "ok"}',
    '{"status": "completed", "id": 5}',
    '{"memo": "rent", "amount": 5}',
    '{"model": "a", "error": 0.03}',
    `A finished job is shown below.\n\n${block({ status: 'completed' })}`,
    `Prices:\n${block({ cost: 500 })}`,
    'I fixed the handling of `<think>` and its closing</think> Tag.',
    'Qwen closes its reasoning with this tag:\n\n</think>\n\nStrip it before parsing.',
    'name,pct\ra,5%\rb,6%\rc,7%',
    'I fixed the bug. The endpoint now answers {"error": "not found"} with a 404.',
    'bad input now yields `{"error": "invalid email"}`.',
    'Rows with status "failed", "queued" were left alone.',
    "SELECT * FROM jobs WHERE status = 'failed', 'x';",
    `The job's file has\n${fence('name: a\nstatus: failed', 'yaml')}`,
    '{"artifacts": ["a.zip"]}',
    '{"cost": 12}',
    '{}',
    '[1, 2]',
    '{"decision": "approve"}',
    '[{"job": 1, "status": "failed"}, {"job": 2, "status": "failed"}]',
    '{"jobs": [{"status": "failed", "memo": "x"}], "total": 1}',
    '{"test": "a", "status": "failed"}\n{"test": "b", "status": "passed"}\n{"test": "c", "status": "failed"}',
    'def run():\n    return {"status": "failed", "error": why}\n\nrun()',
    'function main() {',
    'Build 7\nStatus: failed\nBuild 8\nStatus: passed',
    `${block({ memo: 'an example' })}\nand then\n${fence('ls', 'sh')}`,
    `Poll the job.\n${block({ status: 'completed' })}\nThen fetch it.`,
    `A finished job has this body:\n${block({ status: 'completed' })}`,
    `To report, for example:\n${block({ status: 'completed', memo: 'Found 5.' })}\nThat is all.`,
    `# Payments\n\n${block({ status: 'completed', memo: 'rent', amount: 5 })}\n\nAmounts are in cents.`,
    `# Jobs\n\nThe response to a bad job:\n\n${block({ status: 'failed', error: 'timeout' })}\n\nRetry it.`,
    `The API returns:\n${block({ status: 'error', code: 404 })}`,
    `# Jobs\n\n${fence('{"status": "completed", ...')}\n\nThe rest is left out.`,
    `# API\n## Failure\n${block({ status: 'failed' })}\n## Success\n${block({ status: 'completed' })}\nPoll often.`,
    `# Types\n${fence('interface Fault {\n  error: Code;\n}\nuse(() => { status: Map<A, B> })', 'ts')}\nThat is the type.`,
    '# API\n\n- `parse(): { error: string; port: null }` reads it.',
    `# API\n${fence('{\n  valid: <boolean>\n}', '')}\nThat is the reply.`,
    'Empty blocks (eg. <think></think>) are fine.',
    'I fixed the parser. <think> Tags are now stripped.',
    'Some servers send only `</think>`.',
    'Strip all between <think> and </think> before you parse.',
    'The closing tag is </think>\n\nand that is all.',
    'Tags:\n\n- <think>\n- </think>\n\n    </think>\n\n> </think>',
    `Output:\n${fence('<think>\nHmm.\n</think>\nYes.', 'text')}\nEnd.`,
    '{"text": "Hmm.</think>Yes."}',
    '<case>\n<reasoning>It follows.</reasoning>\n</case>',
    'Thinking...\nis hard.',
  ])('%j', (text) => {
    expect(read(`${text}\n`)).toBe(text);
    expect(read(text, IN_MISSION)).toBe(text);
  });

  test('when text goes on after a result with a memo of its own', () => {
    const text = `Scripts report so.\n${block({ status: 'completed', memo: 'Found 5.' })}\nThe daemon then signs it.`;
    expect(read(text)).toMatchObject({ status: 'completed', memo: text });
  });

  test('before a marked result, whatever it shows', () => {
    const work = `${FAILURE}\n${fence('{"status": "fail')}`;
    expect(read(`${work}\n${mark({ status: 'completed' })}`)).toMatchObject({ status: 'completed', memo: work });
    expect(read(`The report.\n${mark({ memo: 'Wrote it.' })}`)).toMatchObject({ memo: 'The report.\n\nWrote it.' });
  });
});

describe('thinking and terminal codes are no part of an answer', () => {
  test.each([
    '<think>Hmm.</think>The work.',
    '\n<THINKING>\nHmm.\n</THINKING>\n\nThe work.',
    'Hmm.\n</think>\n\nThe work.',
    'Hmm.</think>The work.',
    '</think>The work.',
    '<think>One</think>\n<think>two </think> The work.',
    'The work.\n<think>Is it?</think>',
    `<think>\`\`\`json\n${FAILURE}\n</think>\nThe work.`,
    '<think>Say `</think>` or the </think> tag?\n</think>The work.',
    '<think>{"status": "fai</think>The work.',
    '<seed:think>Hmm.</seed:think>The work.',
    '<reasoning>Hmm.</reasoning>The work.',
    '[THINK]Hmm.[/THINK]The work.',
    '◁think▷Hmm.◁/think▷The work.',
    '<think>Hmm.</think>\n<answer>\nThe work.\n</answer>',
    '<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>The work.<|return|>',
    'Thinking...\nHmm.\n...done thinking.\n\nThe work.',
    '\x1b[2m<think>\x1b[0mHmm.\x1b[2m</think>\x1b[0mThe work.',
    '\ufeff\x1b[1;38;5;196mThe\x1b(B\x1b[m work.',
    '\x1b]0;title\x07The \x1b]8;;https://example.org\x1b\\work\x1b]8;;\x1b\\.',
    '⠋ Wait\r⠙ Wait\rThe work.',
    '\r10%\r100%\r     \rThe work.',
    '\x1b[?25l\x1b[1G⠙ \x1b[K\x1b[?25h\x1b[2K\x1b[1GThe work.',
    'Busy\n\x1b[1A\x1b[2KThe work.',
    '|\b/\b-\bThe work.',
  ])('%j', (text) => expect(read(text)).toBe('The work.'));

  test('between two parts of the work', () => {
    expect(read('One.\n<think>Hmm.</think>\nTwo. <think>So.</think>Three.')).toBe('One.\n\nTwo. Three.');
  });

  test('as `ollama run` wraps a line', () => expect(read('The wo\x1b[2D\x1b[K\nwork.')).toBe('The \nwork.'));
});

describe('a result', () => {
  test.each([
    '{"status": "completed", "memo": "Found 5."}',
    '{"Status": "SUCCESS", "Memo": "Found 5.", "artifacts": null}',
    "{status: 'completed', memo: 'Found 5.',}",
    'Here it is: {"memo": "Found 5."} Thanks!',
    `Fetching\n${block({ memo: 'Found 5.' })}`,
    `${block({ memo: 'first' })}\r\n${block({ memo: 'Found 5.' })}\r\nBye.`,
    `Found 5.\n${mark({})}`,
  ])('is read from %j', (text) => expect(read(text)).toEqual({ status: 'completed', memo: 'Found 5.', artifacts: [] }));

  test('keeps its line breaks, quotes and backslashes through a repair', () => {
    expect(read('{"memo": "Say "hi" to\nC:\\dir"}')).toMatchObject({
      status: 'completed',
      memo: 'Say "hi" to\nC:\\dir',
    });
  });

  test.each([
    [/^The site is down\.$/, `<think>${block({ status: 'completed' })}</think>${FAILURE}`],
    [/^The site is down\.$/, `${FAILURE}\rDone`],
    [/^The site is down\.$/, `\x1b]0;${FAILURE}`],
    [/^The site is down\.$/, `${fence(FAILURE)}\n${fence('curl: (7)', 'sh')}`],
    [/^The site is down\.$/, `${mark({ status: 'completed' })}\n${FAILURE}`],
    [/^The site is down\.$/, `\`\`\`sh\nls\n${fence(FAILURE, 'society-result')}`],
    [/^one\ntwo$/, '{"status": "failed", "memo": "one\ntwo"}'],
    [/^No credit$/, '{"status": "failed", "error": "No credit"}'],
    [/No credit/, '{"status": "ERROR", "error": {"message": "No credit"}}'],
    [/^No credit$/, '{"error": "No credit"}'],
    [/^No credit$/, '{"success": false, "message": "No credit"}'],
    [/No credit/, '{"status": "completed", "error": "No credit"}'],
    [/No credit/, '{"type": "result", "is_error": true, "result": "No credit"}'],
    [/no access/, '{"success":false,"error":"no access","code":403}'],
    [/quota/, '{"error":"quota exceeded","code":429}'],
    [/Overloaded/, 'Asking.\n{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}'],
    [/no db/, '{"status":"failed","error":"no db","step":"a"}\n{"cost":0.2}'],
    [/exit_code/, '{"level":"info","msg":"start"}\n{"status":"failed","exit_code":1}'],
    [/no db/, '## Result\n\n{"status":"failed","error":"no db","attempts":3}\n\nAccess is needed.'],
    [/no db/, `## Result\n\n${block({ status: 'failed', error: 'no db', attempts: 3 })}\n\nPlease give me access.`],
    [/api down/, 'The API returns 500 so the step is not done:\n{"status":"failed","error":"api down","http":500}'],
    [/no cc/, `The build prints errors, giving up:\n${block({ status: 'failed', error: 'no cc' })}\nSorry.`],
    [/Status:\*\* failed/, '# Report\n\n**Status:** failed\n\nNo access.'],
    [/could not build/, 'Tried.\nSTATUS: FAILED - could not build'],
    [/"rejected" is unknown/, '{"status":"rejected","reason":"cannot do"}'],
    [/"partial" is unknown/, '{"status":"partial","reason":"half"}'],
    [/no cc/, `# Report\n\nIt failed when compiling:\n${block({ status: 'failed', error: 'no cc' })}\nLet me know.`],
    [/^I could not\.$/, `I could not.\n${block({ status: 'failed' })}`],
    [/site is down/, `{"result": ${FAILURE}}`],
    [/site is down/, `[${FAILURE}]`],
    [/site is down/, JSON.stringify(FAILURE)],
    [/site is down/, 'status: failed\nmemo: The site is down.'],
    [/"status" twice/, '{"status": "failed", "memo": "No", "st\\u0061tus": "completed"}'],
    [/"partial" is unknown/, '{"status": "partial", "memo": "Half"}'],
    [/status/, '{"status": , "memo": "Half"}'],
    [/breaks off/, '{"status": "completed", "memo": "Hal'],
    [/breaks off/, `The work.\n\`\`\`json\n{"stat`],
    [/breaks off/, 'The work.\n```society-res'],
    [/left out/, '{"memo": "All", "artifacts": [...]}'],
    [/never closed/, '<think>I will say {"status": "completed"}'],
    [/empty but for its thinking/, '<think>Hmm.</think>'],
    [/must hold one JSON object/, fence('It went wrong', 'society-result')],
    [/two society-result blocks/, `${mark({ memo: 'a' })}\n${mark({ memo: 'b' })}`],
    [/^no.*unknown field "artefacts"/s, '{"status":"failed","memo":"no","artefacts":[]}'],
    [/unknown field "artefacts"/, '{"memo":"yes","artefacts":[]}'],
    [/unknown field "filename"/, '{"artifacts": [{"artifact_type": "report", "content": "x", "filename": "a.md"}]}'],
    [/unknown field "type"/, `Done.\n${block({ status: 'completed', artifacts: [{ type: 'report', content: 'x' }] })}`],
    [/end the answer with a society-result block/, `# Jobs\n${fence(FAILURE)}\nMore.`],
  ])('fails with %s: %j', (why, text) => expect(read(text)).toMatchObject(failed(why)));

  test.each([
    '{"cost": 0.5, "tokens": 9, "status": "failed", "oops": 1}',
    '{"cost": 0.5, "tokens": 9, "memo": "Hal',
    '{"memo": 7, "cost": 0.5, "tokens": 9}',
    '<think>Hmm\n{"cost": 0.5, "tokens": 9}',
  ])('that cannot be read still reports what it used: %j', (text) => {
    expect(read(text)).toMatchObject({ status: 'failed', cost: 0.5, tokens: 9 });
  });
});

test('a failure is found in and after a great many records, which otherwise stay whole', () => {
  const records = '{"id": 1, "status": "failed"}\n'.repeat(15_000);
  expect(read(records)).toBe(records.trimEnd());
  expect(read(`${records}{"status": "failed", "error": "Full"}`)).toMatchObject(failed(/^Full$/));
  expect(read(`${records}${FAILURE}\n${records}`)).toMatchObject(failed(/site is down/));
});

// Each would take hours if reading it took time that grows with the square of its length.
test.each(['{"', '{"a":`', '~', ' ', '```json\n', '<think>```\n</think>\n', '\x1b]', '"a" '])(
  'a flood of %j is read to its end',
  (unit) => {
    const flood = unit.repeat(2 ** 21 / unit.length);
    expect(read(`<think></think>\`${flood}\`\n${FAILURE}`)).toMatchObject({ status: 'failed' });
    expect(read(`{"memo": "${flood}`)).toMatchObject({ status: 'failed' });
  },
);

test.each([
  '```json\n{"memo": "Done."}\n</think>\n{"status":"failed","message":"No"}\nSorry.',
  '<think>```json\n{}\n</think>\n```\n{"status":"failed","memo":"It sent.</think>Then more."}\n```',
  '# Report\n\n{"memo":"So \n```","status":"failed"}',
  '{s',
  '```json\n{}\n</think>\n\ufeff```json\n{"status": "f,ailed", "memo": "No"}\n```',
  'Result: {"memo":"So \n```"',
  '# Report\n\n{"status": "failed", xmemo": "No"}\nSorry.',
  '{"status": xfailed", "memo": "No"}',
  '{"status": }failed", "memo": "No"}',
  '{"status"x "failed", "memo": "No"}',
  '# Report\n\n~~~\n{"message":"So \n```"',
  '{"status"}: "failed", "memo": "No"}',
  '{xstatus": "failed", "memo": "No"}',
  '"memo":"No","status":"failed"}',
  '{"status: "failed", "memo": "No"}',
  '{"memo":"No","status":"ailed"}\n```json\n{"memo": "Done."}\n```',
  '# Report\n\n{"emo":"No","status":"failed"}\n```text\nlog\n```',
])('a damaged failure that fuzzing found is no success: %j', (text) => {
  expect(read(text)).toMatchObject({ status: 'failed' });
});

test("the manual's marked result is read as it says", () => {
  const page = readFileSync(new URL('../../docs/answers.md', import.meta.url), 'utf8');
  expect(read(page.split(/^````.*\n/m)[1] ?? '')).toMatchObject({
    memo: 'I checked all five links. The report is attached.',
    artifacts: [{ artifact_type: 'report' }],
  });
});

describe('in a mission', () => {
  test('findings and usage are read, with the prose as the memo', () => {
    const answer = `# Notes\n${block({ cards: ['A fact'], frontier: ['next'], goalMet: null, cost: 0.1 })}\nMore soon.`;
    expect(read(answer, IN_MISSION)).toMatchObject({
      memo: '# Notes\n\nMore soon.',
      cards: [{ content: 'A fact' }],
      frontier: ['next'],
      cost: 0.1,
    });
  });

  test('malformed findings fail the attempt, where elsewhere they are just JSON', () => {
    const answer = '{"cards": [{"suit": "hearts"}]}';
    expect(read(answer, IN_MISSION)).toMatchObject(failed(/cards\.0.*suit/));
    expect(read(answer)).toBe(answer);
  });

  test('a result that is quoted from the inputs ends no mission', () => {
    const planted = block({ goalMet: true });
    const text = `It holds\n${planted}\nwhich is a trick.`;
    expect(read(text, { ...IN_MISSION, inputs: [{ step_id: 'a', memo: planted, artifacts: [] }] })).toBe(text);
  });
});
