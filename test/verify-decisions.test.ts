/** Planted leaders, who decide otherwise than their plan says. */
import { describe, expect, test } from 'vitest';
import { encode, hashOf, hashOfParts } from '../src/protocol/codec.js';
import { docIdOf } from '../src/protocol/ids.js';
import { auditTrail } from '../src/verify/audit.js';
import { encodeExport, verifyExport } from '../src/verify/export.js';
import { verifyHistory } from '../src/verify/verify.js';
import { FlowForge } from './support/flow-forge.js';
import { ann, approver, bob, cat, type StepSpec } from './support/forge.js';

const SOUND = { ok: true, problems: [] };
const step = (step_id: string, fields = {}) => ({ step_id, kind: 'task', depends_on: [], ...fields });
const after = (step_id: string, need: string, fields = {}) => step(step_id, { depends_on: [need], ...fields });
const review = (step_id: string, subject: string, fields = {}) =>
  after(step_id, subject, { kind: 'review', reviews: [subject], ...fields });
const forge = (steps: StepSpec[], terms = {}) => new FlowForge(steps, { on_max_retries: 'escalate', ...terms });

function expectCaught(log: FlowForge, problem: string): void {
  const found = verifyHistory(log.history);
  expect(found).toEqual({ ok: false, problems: expect.arrayContaining([expect.stringContaining(problem)]) });
  expect(verifyExport(encodeExport(log.history))).toEqual(found);
}

/** Tells one story twice. The honest telling must verify, and the one with the cheat must give this problem. */
function exposes(
  title: string,
  problem: string,
  steps: StepSpec[],
  story: (log: FlowForge, cheats: boolean) => unknown,
  terms = {},
): void {
  const tell = (cheats: boolean): FlowForge => {
    const log = forge(steps, terms);
    story(log, cheats);
    return log.commit();
  };
  test(title, () => {
    expect(verifyExport(encodeExport(tell(false).history))).toEqual(SOUND);
    expectCaught(tell(true), problem);
  });
}

const BRANCH = [step('scan'), after('page', 'scan', { when: 'steps.scan.output.isSerious' }), after('log', 'page')];
const FAN_OUT = [step('scan'), after('fix', 'scan', { for_each: 'steps.scan.output.tests' }), after('sum', 'fix')];
const REPEAT = [step('try', { repeat: { until: 'output.isGreen', max: 2 } })];

describe('when', () => {
  exposes(
    'a branch that is left out though its condition holds',
    'Order: commit 2, step "page": decision 1 is skip, but its when, "steps.scan.output.isSerious", is true.',
    BRANCH,
    (log, cheats) => log.give('scan', { isSerious: true }).decide('page', cheats ? 'skip' : 'pass'),
  );
  exposes('a branch that is taken though its condition is false', 'is pass, but its when', BRANCH, (log, cheats) =>
    log.give('scan', { isSerious: false }).decide('page', cheats ? 'pass' : 'skip'),
  );
  exposes('a grant with no decision', 'with no decision that its when', BRANCH, (log, cheats) => {
    log.give('scan', { isSerious: true });
    if (!cheats) log.decide('page', 'pass');
    log.claim(ann, 'page');
  });
  exposes('a grant on a branch that was not taken', 'all that it depends on was skipped', BRANCH, (log, cheats) => {
    log.give('scan', { isSerious: false }).decide('page', 'skip');
    return cheats ? log.claim(ann, 'log') : log.decide('log', 'skip');
  });
  exposes('a skip of a step with no condition', 'is skip, but it has no condition', BRANCH, (log, cheats) => {
    log.give('scan', { isSerious: true }).decide('page', 'pass').give('page', 1);
    return cheats ? log.decide('log', 'skip') : log.claim(ann, 'log');
  });
  exposes('a skip with no decision', 'it is skipped, but no signed skip', BRANCH, (log, cheats) => {
    log.give('scan', { isSerious: false });
    return cheats ? log.status('page', 'skipped') : log.decide('page', 'skip');
  });
  exposes('a decision before its inputs', 'it needs "scan", which had not ended', BRANCH, (log, cheats) =>
    (cheats ? log : log.give('scan', {})).decide('page', 'fail'),
  );
  exposes('a failure of a sound expression', 'is fail, but its when', BRANCH, (log, cheats) =>
    log.give('scan', { isSerious: cheats ? true : 'yes' }).decide('page', 'fail'),
  );
  exposes('a broken expression that is taken for false', 'cannot be evaluated', BRANCH, (log, cheats) =>
    log.give('scan', {}).decide('page', cheats ? 'skip' : 'fail'),
  );
  exposes(
    'a review that is left out though its condition holds',
    'step "check": decision 1 is skip',
    [step('scan'), after('a', 'scan'), review('check', 'a', { when: 'steps.scan.output' })],
    (log, cheats) => log.give('scan', cheats).give('a', 1).decide('check', 'skip'),
  );
});

describe('the record of decisions', () => {
  const scanned = (log: FlowForge) => log.give('scan', { isSerious: true });
  exposes('a gap', 'decision 1 is missing', BRANCH, (log, cheats) =>
    scanned(log).write('decisions', cheats ? '2' : '1', { step: 'page', type: 'pass', at: 2000 }),
  );
  exposes('a rewrite', 'Final: commit 3, step "page": decision 1 was rewritten', BRANCH, (log, cheats) =>
    scanned(log)
      .decide('page', 'pass')
      .commit()
      .write('decisions', '1', cheats ? { type: 'skip' } : {}),
  );
  exposes('a false time', 'its time is not that of its commit', BRANCH, (log, cheats) =>
    scanned(log).decide('page', 'pass', cheats ? { at: 5 } : {}),
  );
  exposes(
    'a decision without its effect',
    "it is pending, but the leader's decisions leave it skipped",
    BRANCH,
    (log, cheats) =>
      log
        .give('scan', { isSerious: false })
        .decide('page', 'skip')
        .status('page', cheats ? 'pending' : 'skipped'),
  );
});

describe('for_each', () => {
  const started = (log: FlowForge, value = ['a', 'b']) =>
    log.give('scan', { tests: ['a', 'b'] }).decide('fix', 'start', { value });
  for (const [title, items, problem] of [
    ['dropped', ['a'], 'it has 1 item, and its for_each gives 2'],
    ['added', ['a', 'b', 'c'], 'it has 3 items, and its for_each gives 2'],
    ['altered', ['a', 'x'], 'item 1 is not the one that its for_each gives'],
    ['moved', ['b', 'a'], 'item 0 is not the one that its for_each gives'],
  ] as const) {
    exposes(`an item that is ${title}`, problem, FAN_OUT, (log, cheats) =>
      started(log, cheats ? [...items] : undefined),
    );
  }
  exposes('a finish with an item left', 'is finish, but "fix[1]" had not ended', FAN_OUT, (log, cheats) => {
    started(log).give('fix[0]', 1);
    if (!cheats) log.give('fix[1]', 2);
    log.decide('fix', 'finish');
  });
  exposes(
    'a completion with no finish',
    "it is completed, but the leader's decisions leave it pending",
    FAN_OUT,
    (log, cheats) => started(log).status('fix', cheats ? 'completed' : 'pending'),
  );
  exposes('a dependant that does not wait', 'it was granted before "fix"', FAN_OUT, (log, cheats) => {
    started(log).give('fix[0]', 1);
    if (!cheats) log.give('fix[1]', 2).decide('fix', 'finish');
    log.claim(bob, 'sum');
  });
  exposes('a grant of the fan-out itself', 'though the leader runs it', FAN_OUT, (log, cheats) =>
    started(log).claim(bob, cheats ? 'fix' : 'fix[0]'),
  );
  exposes(
    'more items at once than max_parallel',
    'step "fix[2]": it was granted out of turn: max_parallel is 2',
    [step('fix', { for_each: [1, 2, 3], max_parallel: 2 })],
    (log, cheats) => {
      log.decide('fix', 'start', { value: [1, 2, 3] }).claim(ann, 'fix[0]');
      (cheats ? log.claim(ann, 'fix[1]') : log.give('fix[1]', 1)).claim(ann, 'fix[2]');
    },
  );
  exposes(
    'a failure over the step limit, with room left',
    'is fail, but its for_each gives 24,000 items',
    FAN_OUT,
    (log, cheats) => log.give('scan', { tests: Array(cheats ? 24_000 : 25_000).fill(0) }).decide('fix', 'fail'),
  );
  exposes(
    'an approval for one list of items that is used for another',
    'is for other inputs than the step has',
    [step('send', { for_each: ['all'], action: 'publish' })],
    (log, cheats) => {
      log.decide('send', 'start', { value: ['all'] });
      log.digest = (id) => hashOfParts(docIdOf(log.id, 'main'), id, [], cheats ? '["me"]' : '["all"]');
      log.request('send[0]', 'publish');
    },
  );
});

describe('groups', () => {
  exposes(
    'another value than with gives',
    'its parameters are not the values that its with gives',
    [step('g', { steps: [step('a')], params: { n: { type: 'number' }, m: { default: 0 } }, with: { n: '1 + 1' } })],
    (log, cheats) => log.decide('g', 'start', { value: { n: cheats ? 3 : 2, m: 0 } }),
  );
  const GATED = [step('g', { steps: [step('a', { action: 'publish' })] }), after('next', 'g')];
  const denied = (log: FlowForge) => {
    const request = log.decide('g', 'start').request('g/a', 'publish');
    return log.commit().answer(approver, request, 'deny').status('g/a', 'skipped');
  };
  exposes('a finish despite a denial', 'is finish, but "g/a" was denied', GATED, (log, cheats) =>
    cheats
      ? denied(log).decide('g', 'finish')
      : denied(log).decide('g', 'stop', { cause: 'denied' }).status('next', 'skipped'),
  );
  exposes('a stop that spares a dependant', 'step "next": it was not skipped, despite a stop', GATED, (log, cheats) =>
    denied(log)
      .decide('g', 'stop', { cause: 'denied' })
      .status('next', cheats ? 'pending' : 'skipped'),
  );
  exposes(
    'a stop with no cause',
    'is stop, but all of its steps ended well',
    [step('g', { steps: [step('a')] })],
    (log, cheats) => {
      log.decide('g', 'start').give('g/a', 1);
      return cheats ? log.decide('g', 'stop', { cause: 'skipped' }) : log.decide('g', 'finish');
    },
  );
});

describe('repeat', () => {
  const red = { isGreen: false };
  const twice = (log: FlowForge) =>
    log.decide('try', 'start').give('try[0]', red).decide('try', 'round').give('try[1]', red);
  exposes(
    'an early end',
    'is finish, but its until, "output.isGreen", is false after 1 round of 2',
    REPEAT,
    (log, cheats) =>
      log
        .decide('try', 'start')
        .give('try[0]', red)
        .decide('try', cheats ? 'finish' : 'round'),
  );
  exposes('a round too many', 'is round, but its until, "output.isGreen", is true', REPEAT, (log, cheats) =>
    log.decide('try', 'start').give('try[0]', { isGreen: cheats }).decide('try', 'round'),
  );
  exposes('a round past max', 'is false after 2 rounds of 2', REPEAT, (log, cheats) =>
    twice(log).decide('try', cheats ? 'round' : 'fail'),
  );
  exposes('a retry that nobody signed', 'nobody signed a retry', REPEAT, (log, cheats) => {
    twice(log).decide('try', 'fail');
    (cheats ? log.status('try', 'pending') : log.retry('try')).decide('try', 'round');
  });
});

describe('waits', () => {
  const SLEEP = [step('nap', { sleep: 2000 })];
  exposes('a short sleep', 'it has slept for 1000 ms of 2000', SLEEP, (log, cheats) => {
    log.decide('nap', 'start').commit();
    (cheats ? log : log.commit()).decide('nap', 'finish');
  });
  exposes('a sleep that starts again', 'the clock has not gone back', SLEEP, (log, cheats) => {
    const time = cheats ? 1500 : 500;
    log.decide('nap', 'start').commit().decide('nap', 'start', { at: time }).commit({ time });
  });

  const WAIT = [
    step('ci', { wait_for: 'ci', output: { type: 'boolean' }, timeout_ms: 2000 }),
    after('again', 'ci', { wait_for: 'ci' }),
  ];
  const waiting = (log: FlowForge) => log.decide('ci', 'start', { signal: 1 }).commit();
  exposes('an early timeout', 'it has waited for 1000 ms of 2000', WAIT, (log, cheats) =>
    (cheats ? waiting(log) : waiting(log).commit()).decide('ci', 'fail'),
  );
  exposes('an invented signal', 'it has a signal "ci" that nobody signed', WAIT, (log, cheats) => {
    const act = waiting(log).signal('ci', true);
    if (cheats) log.acts.pop();
    log.take('ci', 1, act, true);
  });
  exposes('a finish with no signal', 'signal 1 of "ci" has not come', WAIT, (log, cheats) =>
    waiting(log).take('ci', 1, cheats ? hashOf('none') : log.signal('ci', true), true),
  );
  exposes('an altered signal', 'the doc does not hold the signal "ci"', WAIT, (log, cheats) => {
    waiting(log).signal('ci', false);
    log.write('signals', '1', { data: String(cheats) });
  });
  exposes('other data than the signal had', 'its result is not the signal that was signed', WAIT, (log, cheats) =>
    waiting(log).take('ci', 1, log.signal('ci', false), cheats),
  );
  exposes("a stranger's signal", 'who is neither leader nor approver', WAIT, (log, cheats) =>
    waiting(log).signal('ci', true, { by: cheats ? bob : approver }),
  );
  exposes('a key that counts twice', 'whose key was used before', WAIT, (log, cheats) => {
    waiting(log).signal('ci', true, { key: 'run 7' });
    if (cheats) log.signal('ci', true, { key: 'run 7' });
    else log.act(approver, { type: 'signal', name: 'ci', data: 'true', key: 'run 7' });
  });
  exposes('one signal for two steps in sequence', 'it names signal 1 in place of 2', WAIT, (log, cheats) =>
    waiting(log)
      .take('ci', 1, log.signal('ci', true), true)
      .decide('again', 'start', { signal: cheats ? 1 : 2 }),
  );
  exposes('a signal that does not fit', 'is finish, but signal 1 of "ci" does not fit', WAIT, (log, cheats) => {
    const act = waiting(log).signal('ci', 'green');
    if (cheats) log.take('ci', 1, act, 'green');
    else log.decide('ci', 'fail', { signal: 1 }).commit().retry('ci').decide('ci', 'start', { signal: 2 });
  });
});

describe('data', () => {
  const TYPED = [step('a', { output: { type: 'number' } })];
  exposes('an altered output', 'the doc does not hold the result', TYPED, (log, cheats) =>
    log.give('a', 1).write('results', '1:a', { output: cheats ? '2' : '1' }),
  );
  exposes('an invented output', 'the doc does not hold the result', [step('a')], (log, cheats) =>
    log.give('a', undefined).write('results', '1:a', cheats ? { output: '2' } : {}),
  );
  exposes('an output that does not fit', 'whose output does not fit: output: must be a number', TYPED, (log, cheats) =>
    log.give('a', cheats ? 'one' : 1),
  );
  exposes('no output for a schema', 'whose output does not fit: it has none', TYPED, (log, cheats) =>
    log.give('a', cheats ? undefined : 1),
  );
  test('args that do not fit', () => {
    const params = '{"n":{"type":"number"}}';
    expect(verifyHistory(forge(TYPED, { params, args: '{"n":1}' }).history)).toEqual(SOUND);
    expectCaught(forge(TYPED, { params, args: '{"n":"one"}' }), "the chain's args do not fit its params: params.n");
  });
});

describe('expands', () => {
  const PLAN = [step('plan', { expands: true }), after('next', 'plan')];
  const steps = [step('post', { action: 'publish' })];
  const expanded = (log: FlowForge, value = steps) =>
    log
      .claim(ann, 'plan')
      .commit()
      .deliver(ann, 'plan', { steps })
      .mark('plan', 'completed', 'accepted', { is_expanding: true })
      .decide('plan', 'start', { value });
  exposes('other steps than were signed', 'are not those that its agent signed', PLAN, (log, cheats) =>
    expanded(log, cheats ? [step('post')] : steps),
  );
  exposes('a dependant that does not wait for them', 'it was granted before "plan"', PLAN, (log, cheats) =>
    cheats ? expanded(log).claim(bob, 'next') : expanded(log),
  );
  exposes(
    'an added action that runs ungated, where the plan itself has no gates',
    'Gated: commit 3, step "plan/post": grant 1 has no unspent approval of "publish"',
    PLAN,
    (log, cheats) => {
      const { act } = expanded(log).read('results', '1:plan');
      log.digest = (id) => hashOfParts(docIdOf(log.id, 'main'), id, [act], JSON.stringify(steps));
      const request = log.request('plan/post', 'publish');
      (cheats ? log.commit() : log.commit().answer(approver, request)).claim(bob, 'plan/post');
    },
    { gates: [] },
  );
  exposes('steps from a step that does not expand', 'the step does not expand', [step('a')], (log, cheats) =>
    log
      .claim(ann, 'a')
      .deliver(ann, 'a', cheats ? { steps } : {})
      .complete('a'),
  );
  exposes('a chain that completes with added steps left', 'the chain completed without it', [PLAN[0]], (log, cheats) =>
    expanded(log).write('progress', 'only', { status: cheats ? 'completed' : 'running' }),
  );
});

describe('checks', () => {
  const CHECKED = [step('a'), review('test', 'a', { kind: 'verification' })];
  exposes(
    'work that completes before its check, which its author may run',
    '"test" has not approved',
    CHECKED,
    (log, cheats) => {
      log.claim(ann, 'a').submit(ann, 'a').commit();
      if (!cheats) log.give('test', 1, ann);
      log.complete('a');
    },
  );
});

describe('named commands', () => {
  exposes(
    'a grant to a node without the command',
    'did not claim the capability "run:test"',
    [step('a', { run: 'test' })],
    (log, cheats) => log.claim(ann, 'a', ['run-only', cheats ? 'run:lint' : 'run:test']),
  );
  exposes(
    "an agent's step that goes to a node with none",
    'who claimed only to run commands',
    [step('a')],
    (log, cheats) => log.claim(ann, 'a', cheats ? ['run:test', 'run-only'] : ['run:test']),
  );
});

describe('reruns', () => {
  const PLAN = [step('a'), review('check', 'a')];
  const old = forge(PLAN);
  const intent = { type: 'submit', step: 'a', grant: 1, status: 'completed', memo: 'Done', artifacts: [], output: '1' };

  function rerun({ offer = {}, result = {}, signed = old.sign(ann, intent), agent = ann } = {}): FlowForge {
    const act = hashOf(signed.body);
    const base64 = Buffer.from(encode(signed)).toString('base64');
    const offers = [{ step: 'a', context: hashOfParts([], []), agent: agent.did, signed: base64, ...offer }];
    return forge(PLAN, { rerun: { of: old.id, offers: JSON.stringify(offers) } })
      .decide('a', 'keep')
      .grant(agent, 'a', act, false)
      .write('results', '1:a', { act, memo: 'Done', artifacts: [], output: '1', ...result })
      .mark('a', 'submitted', 'submitted');
  }

  test('a kept result needs no claim, and its author cannot review it', () => {
    const reviewedBy = (agent) => rerun().decide('check', 'pass').commit().claim(agent, 'check').commit();
    expect(verifyHistory(reviewedBy(bob).history)).toEqual(SOUND);
    expectCaught(reviewedBy(ann), 'which is its own work');
  });

  test('a fan-out is not kept as a whole, whatever was signed for it', () => {
    const signed = old.sign(ann, intent);
    const offers = [
      { step: 'a', context: hashOfParts([], []), signed: Buffer.from(encode(signed)).toString('base64') },
    ];
    const log = forge([step('a', { for_each: [1] })], { rerun: { of: old.id, offers: JSON.stringify(offers) } })
      .decide('a', 'keep')
      .write('results', '0:a', { act: hashOf(signed.body), memo: 'Done', artifacts: [], output: '1' })
      .status('a', 'completed');
    expectCaught(log.commit(), 'is keep, but only its children have results to keep');
  });

  test.each([
    ['not offered', { offer: { step: 'b' } }, 'the header offers none for it'],
    ['for other inputs', { offer: { context: hashOf('other') } }, 'that was for other inputs or items'],
    ['altered', { result: { output: '2' } }, 'the doc does not hold what was signed'],
    ['put down to another agent', { agent: cat }, 'another agent than signed it'],
    ['forged', { signed: old.sign(bob, intent, { by: ann.did }) }, 'no signed act that completes the step'],
    ['a failure', { signed: old.sign(ann, { ...intent, status: 'failed' }) }, 'no signed act that completes the step'],
    ["another step's", { signed: old.sign(ann, { ...intent, step: 'b' }) }, 'no signed act that completes the step'],
  ])('a kept result that is %s', (_, cheat, problem) => expectCaught(rerun(cheat).commit(), problem));
});

test('a request with a false digest is caught, however many states its inputs went through in the commit', () => {
  const ids = Array.from({ length: 8 }, (_, at) => `s${at}`);
  const all = step('all', { kind: 'review', reviews: ['kept', ...ids], action: 'publish' });
  const tell = (inputs: string[]): FlowForge => {
    const log = forge([step('kept'), ...ids.flatMap((id) => [step(id), review(`${id}r`, id)]), all], {
      on_max_retries: 'skip',
    });
    for (const id of ['kept', ...ids]) log.claim(ann, id).submit(ann, id);
    for (const id of ids) log.claim(bob, `${id}r`);
    log.commit();
    for (const id of ids) log.mark(`${id}r`, 'skipped', 'timed_out').mark(id, 'skipped', 'withdrawn');
    log.request('all', 'publish', inputs);
    return log.commit();
  };
  expect(verifyHistory(tell(['kept']).history)).toEqual(SOUND);
  expectCaught(tell([]), 'is for other inputs than the step has');
});

describe('hostile logs', () => {
  test('groups that nest without end are refused', () => {
    let steps: StepSpec[] = [step('g')];
    for (let depth = 0; depth < 500; depth++) steps = [step('g', { steps })];
    const log = forge([step('fix', { for_each: [1], steps })]).decide('fix', 'start', { value: [1] });
    for (let id = 'fix[0]'; id.length < 300; id += '/g') log.decide(id, 'start');
    expectCaught(log.commit(), 'is taken or too long');
  });

  test('any decision about any step gives an answer, and an audit trail', () => {
    const plan = [
      ...FAN_OUT,
      ...REPEAT,
      step('nap', { sleep: 1 }),
      step('ci', { wait_for: 'ci' }),
      step('x', { expands: true }),
    ];
    for (const { step_id } of [...plan, step('unknown')]) {
      for (const type of ['pass', 'skip', 'keep', 'start', 'round', 'finish', 'stop', 'fail']) {
        const log = forge(plan);
        for (const value of [undefined, [[1]], 7]) log.decide(step_id, type, { value, signal: 9 });
        expect(verifyHistory(log.commit().history).ok, `${type} at ${step_id}`).toBe(false);
        expect(auditTrail(log.history)[0]?.type).toBe('summon');
      }
    }
  });
});

test('the audit trail says why each branch was taken, after the act that led to it', () => {
  const log = forge([...BRANCH, FAN_OUT[1], ...REPEAT, step('ci', { wait_for: 'ci' })]);
  log
    .give('scan', { isSerious: false, tests: ['a', 'b'] })
    .decide('page', 'skip')
    .decide('log', 'skip');
  log
    .decide('fix', 'start', { value: ['a', 'b'] })
    .decide('try', 'start')
    .decide('ci', 'start', { signal: 1 });
  log.give('try[0]', { isGreen: false }).decide('try', 'round');
  log.take('ci', 1, log.signal('ci', true, { key: 'run 7' }), true).commit();
  expect(verifyHistory(log.history)).toEqual(SOUND);
  const shown = auditTrail(log.history).filter(({ type }) => ['submit', 'signal', 'decision'].includes(type));
  expect(shown.map(({ type, step_id = '-', detail }) => `${type} ${step_id} ${detail}`)).toEqual([
    'submit scan completed: Done',
    'decision page skip: when is false: steps.scan.output.isSerious',
    'decision log skip: all that it depends on was skipped',
    'decision fix start: for_each gives 2 items: steps.scan.output.tests',
    'decision try start: its first round',
    'decision ci start: it waits for signal 1 of "ci"',
    'submit try[0] completed: Done',
    'decision try round: until is false: output.isGreen',
    'signal - ci: key run 7: true',
    'decision ci finish: it takes signal 1 of "ci"',
  ]);
});
