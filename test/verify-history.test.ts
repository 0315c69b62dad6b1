import { describe, expect, test } from 'vitest';
import { auditEntrySchema } from '../src/operations/audit.js';
import { encode } from '../src/protocol/codec.js';
import { agentLogId } from '../src/protocol/ids.js';
import { LIMITS } from '../src/protocol/limits.js';
import { signOne } from '../src/protocol/signed.js';
import { auditTrail } from '../src/verify/audit.js';
import { encodeExport, verifyExport } from '../src/verify/export.js';
import type { History } from '../src/verify/history.js';
import { verifyHistory } from '../src/verify/verify.js';
import { Random } from './sim/random.js';
import { ann, approver, bob, Forge, leader, ROOM } from './support/forge.js';

const ONE = [{ step_id: 'a' }];
const problemsOf = (history: History): string => verifyHistory(history).problems.join('\n');

describe('a damaged history', () => {
  test('fails when it is empty, has a gap or belongs to another log', () => {
    const { history } = new Forge(ONE).finish(ann, 'a');
    expect(problemsOf({ ...history, commits: [] })).toMatch(/^Intact: commit 0: the history is empty/);
    expect(problemsOf({ ...history, commits: history.commits.toSpliced(1, 1) })).toMatch(/^Intact: commit 1: the link/);
    expect(problemsOf({ ...history, log: new Forge([{ step_id: 'b' }]).id })).toMatch(/another log/);
    expect(problemsOf({ ...history, room: 'elsewhere' })).toMatch(/^Attributable: commit 0/);
  });

  test('may lack a lazy blob, but not an eager one, and neither may be altered', () => {
    const log = new Forge(ONE).claim(ann, 'a');
    const memo = log.attach('A long memo');
    const large = log.attach('x'.repeat(LIMITS.eagerArtifactBytes + 1), { lazy: true });
    const { history } = log
      .submit(ann, 'a', memo, { artifacts: [{ ...large, artifact_type: 'data' }] })
      .complete('a')
      .commit();
    const replacing = (cid: string, bytes?: Uint8Array): string =>
      problemsOf({ ...history, blob: (asked) => (asked === cid ? bytes : history.blob(asked)) });

    expect(replacing(large.cid)).toBe('');
    expect(replacing(memo.cid)).toBe(`Intact: commit 1: the blob ${memo.cid} is missing.`);
    for (const { cid } of [memo, large]) expect(replacing(cid, Buffer.from('Other'))).toMatch(/does not match its CID/);
  });

  test.each([
    ['a malformed record', (log: Forge) => log.write('steps', 'a', { status: 'famous' }).commit(), /malformed/],
    ['a step outside the plan', (log: Forge) => log.claim(ann, 'z').commit(), /no step of the plan/],
    ['an unknown act', (log: Forge) => log.act(ann, { type: 'dance' }) && log.commit(), /"dance" act/],
    ['a second doc', (log: Forge) => log.commit({ updates: [{ doc: 'c1', update: Uint8Array.of(0, 0) }] }), /"c1"/],
    [
      'an update that builds on a withheld one',
      (log: Forge) => log.claim(ann, 'a').commit({ updates: [], acts: [] }).claim(bob, 'a').commit(),
      /builds on/,
    ],
  ])('fails on %s', (_, spoil, fault) => {
    const log = new Forge(ONE);
    spoil(log);
    expect(problemsOf(log.history)).toMatch(fault);
  });

  test('fails on a plan whose review judges nothing', () => {
    const { history } = new Forge([...ONE, { step_id: 'check', kind: 'review', depends_on: ['a'], reviews: [] }]);
    expect(problemsOf(history)).toMatch(/without a sound plan/);
  });

  test('fails without throwing on signed updates that are noise', () => {
    const random = new Random('noise');
    for (let round = 0; round < 200; round++) {
      const update = Buffer.concat([Uint8Array.of(1, 3, 7, 0), random.bytes(random.between([0, 6]))]);
      const { history } = new Forge(ONE).commit({ updates: [{ doc: 'main', update }] });
      expect(problemsOf(history)).toMatch(/^Intact: commit 1/);
      expect(auditTrail(history).map(({ type }) => type)).toEqual(['summon']);
    }
  });

  test('lists a hundred problems and counts the rest, with no control characters', () => {
    const log = new Forge(ONE);
    for (let at = 0; at < 150; at++) log.write('steps', `\u001b[2J${at}`, { status: 'pending', grant: 0 });
    const { problems } = verifyHistory(log.commit().history);
    expect(problems.slice(100)).toEqual(['…and 50 more.']);
    expect(problems.join('')).not.toMatch(/\p{Cc}/u);
  });
});

test("an agent's log needs only its signatures and links", () => {
  const charter = { kind: 'agent', nonce: new Uint8Array(), voters: [], approvers: [], gates: [] };
  const body = encode({
    v: 1,
    room: ROOM,
    by: ann.did,
    term: 0,
    seq: 0,
    time: 0,
    charter,
    acts: [],
    updates: [],
    blobs: [],
  });
  const history = { room: ROOM, log: agentLogId(ROOM, ann.did), forks: [], blob: () => undefined };
  expect(problemsOf({ ...history, commits: [signOne(ann, 'commit', ROOM, body)] })).toBe('');
  expect(problemsOf({ ...history, commits: [signOne(bob, 'commit', ROOM, body)] })).toMatch(/^Attributable/);
});

test('the audit trail puts the decisions of the leader among the acts', () => {
  const log = new Forge([...ONE, { step_id: 'b', depends_on: ['a'], action: 'publish' }]);
  log.claim(ann, 'a').commit().mark('a', 'pending', 'lost').claim(bob, 'a').commit();
  log.mark('a', 'pending', 'timed_out').grant(ann, 'a', log.standingClaim(ann)).commit();
  const request = log.submit(ann, 'a', 'Line one\nLine two').complete('a').request('b', 'publish', ['a']);
  log.commit().answer(approver, request).finish(bob, 'b').write('progress', 'only', { status: 'completed' }).commit();

  const names = { [leader.did]: 'leader', [approver.did]: 'approver', [ann.did]: 'ann', [bob.did]: 'bob' };
  const trail = auditTrail(log.history);
  expect(trail.map(({ seq, by, type, step_id = '' }) => `${seq} ${names[by]} ${type} ${step_id}`.trim())).toEqual([
    '0 leader summon',
    '1 ann claim a',
    '1 leader grant a',
    '2 leader lease_lost a',
    '2 bob claim a',
    '2 leader grant a',
    '3 leader timeout a',
    '3 ann claim',
    '3 leader grant a',
    '4 ann submit a',
    '4 leader step_completed a',
    '4 leader approval_asked b',
    '5 approver approve b',
    '5 bob claim b',
    '5 leader grant b',
    '6 bob submit b',
    '6 leader step_completed b',
    '7 leader chain_completed',
  ]);
  expect(trail[9]).toMatchObject({
    chain_id: log.id,
    detail: 'completed: Line one Line two',
    act: log.read('results', '3:a').act,
  });
  expect(auditEntrySchema.array().parse(trail)).toStrictEqual(trail);
});

describe('an export', () => {
  const log = new Forge(ONE).claim(ann, 'a');
  const { history } = log.submit(ann, 'a', log.attach('Memo')).complete('a').commit();
  const text = encodeExport(history);

  test('verifies, also with a BOM, CRLF or more white space at the end', () => {
    for (const saved of [text, `\uFEFF${text.replaceAll('\n', '\r\n')}`, `${text} \n`, text.trimEnd()]) {
      expect(verifyExport(saved)).toEqual({ ok: true, problems: [] });
    }
  });

  test('fails with any one byte changed', () => {
    const bytes = Buffer.from(text.trimEnd());
    const unnoticed: string[] = [];
    for (const [at, byte] of bytes.entries()) {
      // The nearest value, which base64 may ignore, and each kind of white space, which JSON does.
      for (const other of new Set([byte ^ 1, ...Buffer.from(' \t\r\n')])) {
        if (
          other !== byte &&
          verifyExport(
            Buffer.from(bytes)
              .fill(other, at, at + 1)
              .toString(),
          ).ok
        )
          unnoticed.push(`${other} at ${at}`);
      }
    }
    expect(unnoticed).toEqual([]);
  });

  test('fails when it is cut short, in the middle or by a whole commit', () => {
    const file = JSON.parse(text);
    expect(verifyExport(text.slice(0, 500)).problems).toEqual([expect.stringMatching(/cut short/)]);
    const shorter = JSON.stringify({ ...file, commits: file.commits.slice(0, -1), blobs: {} }, null, 1);
    expect(verifyExport(shorter).problems).toEqual([expect.stringMatching(/changed after it was exported/)]);
  });

  test('fails on an altered commit even with a checksum to match', () => {
    const commits = history.commits.map((commit, seq) =>
      seq === 1
        ? {
            ...commit,
            body: Buffer.from(Buffer.from(commit.body).toString('latin1').replace('accepted', 'rejected'), 'latin1'),
          }
        : commit,
    );
    expect(verifyExport(encodeExport({ ...history, commits })).problems).toEqual([
      expect.stringMatching(/^Attributable: commit 1/),
    ]);
  });

  test('carries the evidence of a fork', () => {
    const forks = new Forge(ONE).claim(bob, 'a').commit().commits.slice(1);
    expect(verifyExport(encodeExport({ ...history, forks })).problems).toEqual([
      expect.stringMatching(/^Final: .*forked/),
    ]);
  });

  test('in a newer format is refused as that, and other JSON as no export', () => {
    expect(verifyExport('{"format": "society-node-export", "version": 3}').problems).toEqual([
      expect.stringMatching(/format 3.*Upgrade/),
    ]);
    for (const other of ['null', '[]', '{"goal": "x"}'])
      expect(verifyExport(other).problems).toEqual([expect.stringMatching(/not an export/)]);
  });
});
