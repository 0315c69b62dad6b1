/** Updates and runs as a cheating leader would write them, before the checker and before a worker. */
import { expect, test } from 'vitest';
import { encode, hashOf } from '../src/protocol/codec.js';
import { signedAuthority } from '../src/rules/mission/authority.js';
import { MissionState } from '../src/rules/mission/state.js';
import { verifyHistory } from '../src/verify/verify.js';
import { ann, approver, bob, leader, MissionForge, ROOM } from './support/forge.js';

const SHIP = [{ step_id: 'ship', action: 'ship' }];
const FIRST = { approvers: [approver.did], gates: 'every_action' } as const;

const recordOf = (signed, by, changes) => ({
  act: hashOf(signed.body),
  by: by.did,
  changes,
  proof: Buffer.from(encode({ act: signed, replacements: [] })).toString('base64'),
});

/** `shown` is what the doc claims was signed. */
function update(log: MissionForge, by, changes, { number = 1, shown = changes, terms = { ...FIRST, ...shown } } = {}) {
  log.onMission(() => {
    log.act(by, { type: 'update', changes });
    log.write('updates', String(number), recordOf(log.acts.at(-1), by, shown));
  });
  return log.write('terms', 'only', { approvers: terms.approvers, gates: terms.gates, team: terms.team }).commit();
}

function problemsOf(story: (log: MissionForge) => unknown, header = {}): string {
  const log = new MissionForge(SHIP, {}, header).startCycle(1).commit();
  story(log);
  return verifyHistory(log.commit().history).problems.join('\n');
}

test.each([
  ['gates', { gates: [] }],
  ['approvers', { approvers: [leader.did] }],
  ['a budget', { budget: { maxSteps: 3 } }],
  ['a policy', { policy: 'autonomous' }],
  ['a plan', { plan: '[{"step_id":"ship"}]' }],
])('only an approver may loosen %s', (_, changes) => {
  const header = { budget: { maxSteps: 2 } };
  expect(problemsOf((log) => update(log, approver, changes), header)).toBe('');
  expect(problemsOf((log) => update(log, leader, changes), header)).toMatch(/^Gated: .*not an approver, loosens/m);
});

test('a leader may tighten, and a mere member may not', () => {
  expect(problemsOf((log) => update(log, leader, { gates: 'every_step' }))).toBe('');
  expect(problemsOf((log) => update(log, bob, { gates: 'every_step' }))).toMatch(/neither leader nor approver/);
});

test('the docs must show what was signed', () => {
  const shown = { gates: [] };
  expect(problemsOf((log) => update(log, approver, { goal: 'x' }, { shown }))).toMatch(/nobody signed that/);
  expect(problemsOf((log) => log.write('terms', 'only', { ...FIRST, ...shown }))).toMatch(
    /shows other approvers, gates/,
  );
  expect(problemsOf((log) => log.steer(approver, { type: 'update', changes: shown }))).toMatch(/without its effect/);
});

test('a grant goes by the gates, approvers and team of its time', () => {
  const grant = (log) => log.claim(ann, 'ship');
  expect(problemsOf(grant)).toMatch(/no unspent approval/);
  expect(problemsOf((log) => grant(update(log, approver, { gates: [] })))).toBe('');
  expect(problemsOf((log) => grant(update(log, approver, { gates: [], team: [bob.did] })))).toMatch(/not on the team/);
  const approved = (log) => log.answer(approver, log.request('ship', 'ship')).commit();
  const replaced = (log) => update(log, approver, { approvers: [bob.did] });
  expect(problemsOf((log) => grant(approved(log)))).toBe('');
  expect(problemsOf((log) => grant(replaced(approved(log))))).toMatch(/no unspent approval/);
  expect(problemsOf((log) => approved(replaced(log)))).toMatch(/who is not an approver/);
});

test('a manual cycle needs a signed run, and takes its values', () => {
  const params = '{"n":{}}';
  const problems = (args: string, key?: string) => {
    const log = new MissionForge(SHIP, {}, { cadence: 'manual', params });
    if (key)
      log.write('runs', '1', {
        act: log.act(approver, { type: 'run', key: 'k', args: '{"n":1}' }),
        by: approver.did,
        key,
      });
    return verifyHistory(log.startCycle(1, { params, args }).commit().history).problems.join('\n');
  };
  expect(problems('{"n":1}', 'k')).toBe('');
  expect(problems('{"n":2}', 'k')).toMatch(/other parameters or values than were signed/);
  expect(problems('{"n":1}', 'other')).toMatch(/does not hold the run/);
  expect(problems('{"n":1}')).toMatch(/nobody asked for it/);
});

test("a worker's gates and approvers go by signatures, whatever the records claim", () => {
  const [log, other] = [new MissionForge(SHIP), new MissionForge([{ step_id: 'x' }])];
  const signed = (by, changes, shown = changes, where = log) =>
    recordOf(where.sign(by, { type: 'update', changes }), by, shown);
  const after = (...records) => {
    const mission = new MissionState(log.id, FIRST, {});
    mission.apply(records.map((value, at) => ({ table: 'updates', key: String(at + 1), value })));
    return signedAuthority(mission, ROOM, { withSuccessors: (dids) => [...dids] });
  };
  const takeover = { approvers: [leader.did], gates: [] };
  expect(after(signed(approver, takeover))).toEqual(takeover);
  expect(after(signed(leader, takeover))).toEqual(FIRST);
  expect(after(signed(approver, {}, takeover))).toEqual(FIRST);
  expect(after(signed(approver, takeover, takeover, other))).toEqual(FIRST);
  expect(after({ ...signed(approver, takeover), proof: 'AAAA' })).toEqual(FIRST);
  const loose = signed(approver, { gates: [] });
  expect(after(loose, signed(leader, { gates: 'every_action' }), loose)).toEqual(FIRST);
  const handedOn = signed(approver, { approvers: [bob.did] });
  expect(after(handedOn, loose)).toEqual({ ...FIRST, approvers: [bob.did] });
});
