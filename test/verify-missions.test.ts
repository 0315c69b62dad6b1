import { describe, expect, test } from 'vitest';
import { auditTrail } from '../src/verify/audit.js';
import { verifyHistory } from '../src/verify/verify.js';
import { ann, approver, bob, leader, MissionForge, type StepSpec, type Terms } from './support/forge.js';

const ONE = [{ step_id: 'a' }];
const ENDING = { status: 'completed', reason: 'Enough' };
const HOURS = { recurrence: { type: 'daily', startTime: '08:00', endTime: '18:00' }, endAt: 5 };

/** Tells one story twice, from the start of cycle 1. The honest telling must verify, and the cheat must give this problem. */
function exposes(
  title: string,
  problem: RegExp,
  story: (log: MissionForge, cheats: boolean) => unknown,
  { steps = ONE, terms, header }: { steps?: StepSpec[]; terms?: Terms; header?: Record<string, unknown> } = {},
): void {
  const tell = (cheats: boolean) => {
    const log = new MissionForge(steps, terms, header).startCycle(1).commit();
    story(log, cheats);
    return verifyHistory(log.commit().history);
  };
  test(title, () => {
    expect(tell(false)).toEqual({ ok: true, problems: [] });
    expect(tell(true)).toEqual({ ok: false, problems: expect.arrayContaining([expect.stringMatching(problem)]) });
  });
}

const runCycle = (log: MissionForge) => log.finish(ann, 'a').closeCycle();
const getStuck = (log: MissionForge) =>
  log.claim(ann, 'a').commit().submit(ann, 'a', 'Broke', { status: 'failed' }).mark('a', 'failed', 'failed');
const askToRetry = (log: MissionForge) => log.request('a', 'retry_step', [], 0, 'It failed');
const restart = (log: MissionForge) => log.write('steps', 'a', { status: 'pending' });

describe('a cycle as a chain', () => {
  exposes(
    'a result by one who does not hold the step',
    /^Exclusive: .*step "a": .*did not hold grant 1, in cycle 2/,
    (log, cheats) =>
      runCycle(log)
        .startCycle(2)
        .commit()
        .claim(ann, 'a')
        .commit()
        .submit(cheats ? bob : ann, 'a')
        .complete('a'),
  );
  exposes('an act signed for another cycle', /^Attributable: .*answers no open claim/, (log, cheats) => {
    runCycle(log).startCycle(2).commit();
    const claim = log.act(
      ann,
      { type: 'claim', boot: '1', standing: false, capabilities: [] },
      { doc: cheats ? '1' : '2' },
    );
    log.grant(ann, 'a', claim, false);
  });
  for (const [field, other] of [
    ['findings', '{"goalMet":true}'],
    ['cost', 0],
    ['tokens', undefined],
  ] as const) {
    exposes(
      `a result whose ${field} is not what was signed`,
      /^Attributable: .*does not hold the result/,
      (log, cheats) => {
        log.claim(ann, 'a').submit(ann, 'a', 'Done', { findings: '{}', cost: 0.1, tokens: 7 }).complete('a');
        if (cheats) log.write('results', '1:a', { [field]: other });
      },
    );
  }
  exposes(
    'a grant outside the team',
    /^Order: .*not on the team/,
    (log, cheats) => log.claim(cheats ? bob : ann, 'a'),
    { terms: { team: [ann.did] } },
  );
  for (const terms of [{ team: undefined }, { allow_self_review: true }, { on_max_retries: 'skip' }] as const) {
    exposes(
      `a cycle that loosens ${Object.keys(terms)}`,
      /^Order: .*another goal, team or policy/,
      (log, cheats) => runCycle(log).startCycle(2, cheats ? terms : {}),
      { terms: { team: [ann.did] } },
    );
  }
  exposes(
    'a step with no action, ungated where every step needs approval',
    /^Gated: .*"run_step"/,
    (log, cheats) => {
      const request = log.request('a', 'run_step');
      if (!cheats) log.commit().answer(approver, request);
      log.claim(ann, 'a');
    },
    { terms: { gates: 'every_step' } },
  );
  exposes('a skipped step that comes back', /^Final: .*it was skipped/, (log, cheats) => {
    log
      .answer(approver, askToRetry(getStuck(log)), 'deny')
      .write('steps', 'a', { status: 'skipped' })
      .commit();
    if (cheats) restart(log);
  });
  exposes('a cycle cancelled while its mission goes on', /^Attributable: .*nobody signed a cancel/, (log, cheats) => {
    if (!cheats) log.steer(approver, { type: 'complete' }, { ending: ENDING });
    log.closeCycle('cancelled');
  });
});

describe('requests to retry', () => {
  exposes('a restart while the request is unanswered', /^Attributable: .*no signed retry/, (log, cheats) => {
    const request = askToRetry(getStuck(log));
    log.commit();
    if (!cheats) log.answer(approver, request);
    restart(log);
  });
  exposes('a restart on a request that was withdrawn', /^Attributable: .*no signed retry/, (log, cheats) => {
    const request = askToRetry(getStuck(log));
    if (cheats) log.write('approvals', request, { status: 'withdrawn' });
    restart(log.commit().answer(approver, request));
  });
  exposes('an approval that restarts nothing', /^Attributable: .*retry was left without its effect/, (log, cheats) => {
    const request = askToRetry(getStuck(log));
    log.commit().answer(approver, request);
    if (!cheats) restart(log);
  });
  exposes('a request about a step that is not stuck', /^Gated: .*not stuck/, (log, cheats) =>
    askToRetry(cheats ? log : getStuck(log)),
  );
  exposes('a request under the name of another action', /^Gated: .*of no kind/, (log, cheats) =>
    getStuck(log).request('a', cheats ? 'publish' : 'retry_step', [], 0, 'It failed'),
  );
  exposes(
    'an approved retry used as the gate',
    /^Gated: .*grant 2 has no unspent approval/,
    (log, cheats) => {
      log.answer(approver, log.request('a', 'retry_step')).commit().claim(ann, 'a').commit();
      const request = log
        .mark('a', 'failed', 'timed_out', { round: 1 })
        .request('a', 'retry_step', [], 1, 'It timed out');
      restart(log.commit().answer(approver, request));
      if (!cheats) log.answer(approver, log.request('a', 'retry_step', [], 1));
      log.commit().claim(ann, 'a');
    },
    { steps: [{ step_id: 'a', action: 'retry_step' }] },
  );
});

describe('cycles', () => {
  exposes('a number left out', /^Order: .*"3" follows cycle 1/, (log, cheats) =>
    runCycle(log).startCycle(cheats ? 3 : 2),
  );
  exposes('two at once', /^Exclusive: .*cycle 2 started while cycle 1/, (log, cheats) =>
    (cheats ? log : runCycle(log)).startCycle(2),
  );
  exposes('one that reopens', /^Final: .*cycle 1 was completed/, (log, cheats) =>
    runCycle(log)
      .commit()
      .startCycle(cheats ? 1 : 2),
  );
  exposes(
    'one too many',
    /^Order: .*limit of 2/,
    (log, cheats) => {
      runCycle(runCycle(log).startCycle(2).commit());
      if (cheats) log.startCycle(3);
    },
    { header: { max_cycles: 2 } },
  );
  exposes('one closed before its chain ended', /^Order: .*its chain is running/, (log, cheats) =>
    runCycle(log).write('progress', 'only', { status: cheats ? 'running' : 'completed' }),
  );
  exposes('a count of cycles that is wrong', /^Order: .*shows cycle 0/, (log, cheats) =>
    log.course({ cycle: cheats ? 0 : 1 }),
  );
  exposes('a doc that is no cycle', /^Intact: .*no cycle of the mission/, (log, cheats) => {
    if (cheats) log.docName = '7';
    log.claim(ann, 'a');
  });
  const afterCycle = (title: string, problem: RegExp, cheat: (log: MissionForge) => unknown) =>
    exposes(title, problem, (log, cheats) => runCycle(log).commit() && cheats && cheat(log));
  afterCycle("an ended cycle's result rewritten", /^Final: .*cycle 1 had ended/, (log) =>
    log.write('results', '1:a', { memo: 'Other' }),
  );
  afterCycle("an ended cycle's record rewritten", /^Final: .*cycle 1 was completed/, (log) =>
    log.onMission(() => log.write('cycles', '1', { reason: 'Other' })),
  );
  afterCycle('a checkpoint rewritten', /^Final: .*checkpoint "1" was rewritten/, (log) => log.checkpoint('1', '[]'));
  afterCycle('a checkpoint of no cycle', /^Order: .*checkpoint "2"/, (log) => log.checkpoint('2', '{}'));
  afterCycle("the mission's header rewritten", /^Final: .*header/, (log) =>
    log.onMission(() => log.write('header', 'only', { max_cycles: 9 })),
  );
});

describe('steering', () => {
  exposes('a pause by a bystander', /^Attributable: .*neither leader nor approver/, (log, cheats) =>
    log.pause(cheats ? ann : approver),
  );
  exposes('a pause that is ignored', /^Attributable: .*pause .*without its effect/, (log, cheats) =>
    log.pause().course(cheats ? { paused_by: undefined } : {}),
  );
  exposes('a resume that nobody signed', /^Attributable: .*resumed, but nobody/, (log, cheats) => {
    log.pause(approver).commit();
    return cheats ? log.course({ paused_by: undefined }) : log.resume();
  });
  exposes('a grant during a pause', /^Order: .*granted while the mission was paused/, (log, cheats) => {
    const claim = log.standingClaim(ann);
    log.pause().commit();
    (cheats ? log : log.resume()).grant(ann, 'a', claim);
  });
  exposes(
    'a claim granted just after a pause, in one commit',
    /^Order: .*granted while the mission was paused/,
    (log, cheats) => (cheats ? log.pause().claim(ann, 'a').resume() : log.claim(ann, 'a').pause()),
  );
  exposes('a cycle started during a pause', /^Order: .*cycle 2 started while the mission was paused/, (log, cheats) => {
    runCycle(log).pause().commit();
    (cheats ? log : log.resume()).startCycle(2);
  });
  for (const other of [{ endAt: 6 }, { recurrence: { ...HOURS.recurrence, endTime: '23:00' } }]) {
    exposes(
      `a window with another ${Object.keys(other)} than was signed`,
      /^Attributable: .*not hold the time window/,
      (log, cheats) =>
        log
          .steer(approver, { type: 'window', window: HOURS })
          .onMission(() => log.write('window', 'only', { ...HOURS, ...(cheats && other) })),
    );
  }
  exposes('a window removed unasked', /^Attributable: .*window changed/, (log, cheats) => {
    log
      .steer(approver, { type: 'window', window: HOURS })
      .onMission(() => log.write('window', 'only', HOURS))
      .commit();
    if (!cheats) log.steer(leader, { type: 'window' });
    log.onMission(() => log.doc.getMap('window').delete('only'));
  });
  exposes('a complete that is ignored', /^Attributable: .*complete .*without its effect/, (log, cheats) =>
    log.steer(approver, { type: 'complete' }, cheats ? {} : { ending: ENDING }),
  );
  exposes('a complete given another reason', /^Attributable: .*reason for the ending/, (log, cheats) =>
    log.steer(approver, { type: 'complete', reason: cheats ? 'Fraud' : 'Enough' }, { ending: ENDING }),
  );
  exposes('an end with a cycle still running', /^Order: .*still running/, (log, cheats) =>
    (cheats ? log : runCycle(log)).course({ ending: ENDING, ended_at: 1 }),
  );
  const afterEnd = (title: string, problem: RegExp, cheat: (log: MissionForge) => unknown) =>
    exposes(
      title,
      problem,
      (log, cheats) => runCycle(log).course({ ending: ENDING, ended_at: 1 }).commit() && cheats && cheat(log),
    );
  afterEnd('an ended mission reopened', /^Final: .*mission had ended/, (log) => log.course({ ended_at: undefined }));
  afterEnd('an ended mission steered', /^Final: .*after the mission ended/, (log) => log.resume());
  afterEnd('a cycle after the end', /^Order: .*cycle 2 started after the mission ended/, (log) => log.startCycle(2));
});

describe('late reports of usage', () => {
  const timeOut = (log: MissionForge) => log.claim(ann, 'a').commit().mark('a', 'pending', 'timed_out').commit();
  const report = (log: MissionForge, by = ann, shown = 1) =>
    log.onMission(() => {
      const act = log.act(by, { type: 'usage', cycle: 1, step: 'a', grant: 1, cost: 1 });
      return log.write('usage', '1:1:a', { act, cost: shown }).commit();
    });
  exposes('by another agent', /^Attributable: .*no unreported attempt/, (log, cheats) =>
    report(timeOut(log), cheats ? bob : ann),
  );
  exposes('of another amount', /^Attributable: .*does not hold the usage/, (log, cheats) =>
    report(timeOut(log), ann, cheats ? 0 : 1),
  );
  exposes('beside a result', /^Attributable: .*no unreported attempt/, (log, cheats) =>
    report(cheats ? runCycle(log).commit() : timeOut(log)),
  );
  exposes('made twice', /^Final: .*usage .* was rewritten/, (log, cheats) =>
    report(cheats ? report(timeOut(log)) : timeOut(log)),
  );
  exposes('that nobody signed', /^Attributable: .*nobody signed/, (log, cheats) =>
    cheats ? timeOut(log).onMission(() => log.write('usage', '1:1:a', { act: 'x', cost: 1 })) : report(timeOut(log)),
  );
});

describe('budgets', () => {
  const oneStep = { header: { budget: { maxSteps: 1 } } };
  exposes(
    'a step past the budget, in a later cycle',
    /^Gated: .*2 steps were granted on a budget of 1/,
    (log, cheats) => {
      runCycle(log);
      if (!cheats) log.answerBudget(approver, log.askForBudget());
      log.startCycle(2).commit().claim(ann, 'a');
    },
    oneStep,
  );
  exposes(
    'a released step counted as free, like one handed back',
    /^Gated: .*budget of 1/,
    (log, cheats) => {
      log.claim(ann, 'a').commit().act(ann, { type: 'release', step: 'a', grant: 1, cause: 'unwanted' });
      log
        .mark('a', 'pending', cheats ? 'released' : 'handed_back')
        .commit()
        .claim(bob, 'a');
    },
    oneStep,
  );
  exposes(
    'a renewal of the cost taken for a renewal of the steps',
    /^Gated: .*3 steps were granted on a budget of 2/,
    (log, cheats) => {
      runCycle(log).answerBudget(approver, log.askForBudget('it has spent its budget of $1'));
      runCycle(log.startCycle(2).commit()).startCycle(3).commit();
      if (cheats) log.claim(ann, 'a');
    },
    { header: { budget: { maxSteps: 2, maxCost: 1 } } },
  );
  const whileAsking = (
    title: string,
    problem: RegExp,
    story: (log: MissionForge, request: string, cheats: boolean) => unknown,
  ) =>
    exposes(title, problem, (log, cheats) => {
      const request = log.askForBudget();
      story(log.commit(), request, cheats);
    });
  whileAsking("a renewal on the leader's own word", /^Gated: .*not an approver/, (log, request, cheats) =>
    log.answerBudget(cheats ? leader : approver, request),
  );
  whileAsking('a grant before the answer', /^Order: .*budget request was open/, (log, request, cheats) =>
    cheats ? log.claim(ann, 'a').answerBudget(approver, request) : log.answerBudget(approver, request).claim(ann, 'a'),
  );
  whileAsking('a denial that ends nothing', /^Attributable: .*deny .*without its effect/, (log, request, cheats) =>
    log.answerBudget(approver, request, 'deny').course(cheats ? {} : { ending: ENDING }),
  );
  for (const [status, problem] of [
    ['approved', /^Gated: .*nobody signed/],
    ['withdrawn', /^Gated: .*the mission goes on/],
  ] as const) {
    whileAsking(
      `a request ${status} by the leader alone`,
      problem,
      (log, request, cheats) => cheats && log.onMission(() => log.write('requests', request, { status })),
    );
  }
  exposes('a request that shows other words than its ID stands for', /^Gated: .*its ID stands for/, (log, cheats) => {
    const request = log.askForBudget();
    if (cheats) log.onMission(() => log.write('requests', request, { details: 'Harmless' }));
  });
});

test('a malformed record in any table of a mission is reported, and nothing throws', () => {
  for (const table of ['header', 'course', 'window', 'cycles', 'checkpoints', 'requests']) {
    const log = new MissionForge(ONE).startCycle(1).commit();
    log.onMission(() => log.doc.getMap(table).set('only', 7));
    const { history } = log.commit().finish(ann, 'a');
    expect(verifyHistory(history).problems).toEqual([`Intact: commit 2: the record "only" in ${table} is malformed.`]);
    expect(auditTrail(history).map(({ type }) => type)).toContain('submit');
  }
});

test("a mission's trail names each entry's cycle, and a cycle's trail holds nothing else", () => {
  const log = new MissionForge(ONE).startCycle(1).commit().pause().commit().resume().claim(ann, 'a').commit();
  const { history, id } = log.submit(ann, 'a').complete('a').closeCycle().startCycle(2).commit();
  const trail = auditTrail(history);
  expect(trail.map(({ type, chain_id }) => type + (chain_id?.replace(id, '') ?? '')).join(' ')).toBe(
    'mission_created cycle_started.1 summon.1 pause resume claim.1 grant.1 submit.1 step_completed.1 ' +
      'chain_completed.1 cycle_completed.1 checkpoint.1 cycle_started.2 summon.2',
  );
  expect(auditTrail(history, '2')).toEqual(trail.slice(-2));
});
