import { describe, expect, test } from 'vitest';
import { decodeTrusted, encode, hashOf } from '../../src/protocol/codec.js';
import { blobRefOf } from '../../src/protocol/content.js';
import { Signer } from '../../src/protocol/signer.js';
import { verifyExport } from '../../src/verify/export.js';
import { verifyHistory } from '../../src/verify/verify.js';
import { privateLab } from '../rooms/support.js';
import { MINUTE, missionLab } from '../support/missions.js';
import { agreeable, review, stepOf, task } from '../support/sim.js';

const sequence = (length: number) => Array.from({ length }, (_, n) => task(`s${n}`, n > 0 ? [`s${n - 1}`] : []));
const DETECTED = { isDetected: true };

const completer =
  ({ run, world }) =>
  async (host, ...steps: string[]) => {
    for (const step of steps) {
      await run(host.client.claimStep(step));
      await run(host.client.submitStep(step, { memo: `${step} by ${host.name}` }));
    }
    await world.advance(1_000);
  };

async function room(names = 'abc') {
  const made = await missionLab(Object.fromEntries([...names].map((name) => [name, {}])));
  return { ...made, complete: completer(made) };
}

/** A chain of two steps that `a` leads, which its deputies `b` and `c` have. */
async function withDeputies() {
  const lab = await room();
  const id = await lab.summon(sequence(2), { deputies: [lab.b.did, lab.c.did] });
  await lab.world.advance(1_000);
  return { ...lab, id };
}

const memos = (chain) => chain.steps.map(({ result }) => result?.memo);

describe('Kept: a restore that is detected', () => {
  test('holds its chains, across restarts, until a member has returned the later work', async () => {
    const { a, b, world, run, summon, get, ended, complete } = await room('ab');
    const id = await summon(sequence(3));
    const backup = a.backup();
    await complete(b, 's0', 's1');
    a.restore(backup, DETECTED);
    world.partition([a], [b]);
    for (let start = 0; start < 2; start++) {
      await a.restart();
      a.client.work(() => 'again');
      await world.advance(60_000);
      expect(stepOf(await get(id), 's0')).toMatchObject({ attempts: 0, waiting: { reason: 'recovering' } });
    }
    await expect(run(a.client.cancelChain(id))).rejects.toThrow(/recover --alone/);

    world.heal();
    expect(memos(await ended(id))).toEqual(['s0 by b', 's1 by b', 'again']);
    expect((await run(a.client.getStatus())).problems).toEqual([]);
  });

  test('does not hold new chains or cards, and recover lets the old chains go on alone', async () => {
    const { a, b, run, summon, when, ended } = await room('ab');
    const old = await summon([task('old')]);
    b.crash();
    a.restore(a.backup(), DETECTED);
    await a.restart();
    const fresh = await summon([task('fresh')]);
    await run(a.client.addCard({ type: 'finding', title: 'Kelp', content: 'It grows fast.' }));
    await a.restart();
    a.client.work(agreeable);
    await ended(fresh);
    await when(old, ({ steps }) => steps[0].waiting?.reason === 'recovering');

    expect(await run(a.client.recover({ alone: true }))).toEqual({ recovered: [old] });
    expect((await ended(old)).status).toBe('completed');
  });

  test('holds nothing in a room that never had another member', async () => {
    const { a, summon, ended } = await room('a');
    const id = await summon([task('t')]);
    a.restore(a.backup(), DETECTED);
    await a.restart();
    a.client.work(agreeable);
    expect((await ended(id)).status).toBe('completed');
  });

  test('keeps a voter from electing one that lacks what it had acknowledged', async () => {
    const { a, b, c, world, id, get, ended, complete } = await withDeputies();
    const backup = b.backup();
    const rejoin = world.partition([c], [a, b]);
    await complete(a, 's0');
    a.crash();
    b.restore(backup, DETECTED);
    rejoin();
    await b.restart();
    c.client.work(() => 'again');
    await world.advance(60_000);
    expect(await get(id, c)).toMatchObject({ leader: a.did, steps: [{ attempts: 0 }, {}] });
    expect(stepOf(await get(id, b), 's0').waiting.reason).toBe('recovering');

    await a.restart();
    expect(memos(await ended(id, c))).toEqual(['s0 by a', 'again']);
  });

  test('keeps a voter from going back to a leader that it had helped to replace', async () => {
    const { a, b, c, world, run, id, when, ended, complete } = await withDeputies();
    const backup = b.backup();
    const rejoin = world.partition([a], [b, c]);
    await when(id, ({ leader }) => leader !== a.did, c);
    await complete(c, 's0');
    c.crash();
    b.restore(backup, DETECTED);
    rejoin();
    await b.restart();
    a.client.work(() => 'again');
    await world.advance(60_000);
    expect(memos(await run(a.client.getChain(id)))).toEqual([undefined, undefined]);

    await c.restart();
    expect(memos(await ended(id))).toEqual(['s0 by c', 'again']);
  });

  test('keeps a leader from overwriting a commit that only a deputy still has', async () => {
    const { a, b, c, world, run, summon, ended } = await room();
    const id = await summon(sequence(2), { deputies: [b.did, c.did] });
    await run(a.client.claimStep('s0'));
    await world.advance(1_000);
    const backup = a.backup();
    world.partition([c], [a, b]);
    await run(a.client.submitStep('s0', { memo: 'acknowledged' }));
    a.restore(backup, DETECTED);
    world.heal();
    await a.restart();
    a.client.work(() => 'again');
    expect(memos(await ended(id))).toEqual(['acknowledged', 'again']);
  });
});

/** Does `before` with everyone there, puts `a` back unnoticed, and does `apart` while it is cut off. */
async function fork({ a, world }, before: () => Promise<unknown>, apart: () => Promise<unknown>, away?) {
  await world.advance(1_000);
  const backup = a.backup();
  await before();
  await world.advance(1_000);
  a.restore(backup);
  const rest = away ?? world.hosts.filter((host) => host !== a);
  world.partition(
    world.hosts.filter((host) => !rest.includes(host)),
    rest,
  );
  await a.restart();
  await apart();
}

/** Of six steps, `b` does the first `before`, and then the restored `a` does the first `after` again. */
async function forkedSequence(before: number, after: number) {
  const lab = await room();
  const { a, b, summon, complete } = lab;
  const steps = sequence(6).map(({ step_id }) => step_id);
  const id = await summon(sequence(6));
  await fork(
    lab,
    () => complete(b, ...steps.slice(0, before)),
    () => complete(a, ...steps.slice(0, after)),
  );
  return { ...lab, id, steps };
}

/** Heals the room, and gives the chain once every node shows the same, with a sound log and no problem left. */
async function reunited({ world, run, get }, id: string) {
  world.heal();
  await world.advance(15_000);
  const chain = await get(id);
  for (const host of world.hosts) {
    expect(await get(id, host)).toEqual(chain);
    expect(await run(host.client.verify(id))).toEqual({ ok: true, problems: [] });
    expect((await run(host.client.getStatus())).problems).toEqual([]);
  }
  return chain;
}

describe('Kept: a restore that is not detected', () => {
  test('does not fork if a member is there at the start', async () => {
    const { a, b, run, summon, ended, complete } = await room('ab');
    const id = await summon(sequence(2));
    const backup = a.backup();
    await complete(b, 's0');
    a.restore(backup);
    await a.restart();
    a.client.work(() => 'later');
    expect(memos(await ended(id))).toEqual(['s0 by b', 'later']);
    expect((await run(a.client.auditLog(id))).map(({ type }) => type)).not.toContain('fork_resolved');
  });

  test('keeps the steps that a member saw, and those done apart, and no member sees one reopen', async () => {
    const lab = await room();
    const { a, b, c, world, summon, complete } = lab;
    const id = await summon([...'vwxyz', 'last'].map((name) => task(name)));
    await fork(
      lab,
      () => complete(b, 'v', 'w'),
      () => complete(a, 'x', 'y', 'z'),
    );
    const [told, seen] = [new Set(), []];
    for (const host of world.hosts)
      host.client.on('fork', ({ log, resolved }) => log === id && resolved && told.add(host));
    c.client.on('step', ({ step_id }) => seen.push(step_id));
    const chain = await reunited(lab, id);
    expect(memos(chain)).toEqual(['v by b', 'w by b', 'x by a', 'y by a', 'z by a', undefined]);
    expect(told.size).toBe(3);
    expect(new Set(seen)).toEqual(new Set('xyz'));
  });

  test.each([
    [4, 1],
    [1, 4],
    [2, 2],
    [1, 6],
  ])('keeps the %i results that members saw over the %i of the restored leader', async (before, after) => {
    const lab = await forkedSequence(before, after);
    const { a, b, run, id, steps } = lab;
    const notices: string[] = [];
    a.client.on('notice', ({ message }) => notices.push(message));
    const chain = await reunited(lab, id);
    expect(memos(chain)).toEqual(steps.map((step, at) => (at < before ? `${step} by b` : undefined)));
    for (const step of steps.slice(0, after)) {
      const kept = { agent: a.did, outcome: 'superseded', detail: `${step} by a` };
      expect(stepOf(chain, step).history[0]).toMatchObject(kept);
      expect(notices).toContainEqual(expect.stringContaining(`"${step}" of ${id} is superseded`));
    }
    const audit = await run(b.client.auditLog(id));
    expect(audit.filter(({ type }) => type === 'superseded')).toHaveLength(after);
    expect(verifyExport((await run(b.client.exportLog(id))).text)).toEqual({ ok: true, problems: [] });
  });

  test.each([
    ['before the restore', true],
    ['after it', false],
  ])('keeps a cancel from %s', async (_, isBefore) => {
    const lab = await room();
    const { a, b, run, summon, complete } = lab;
    const id = await summon(sequence(2));
    const cancel = () => run(a.client.cancelChain(id, 'no longer wanted'));
    if (isBefore) await fork(lab, cancel, () => complete(a, 's0', 's1'));
    else await fork(lab, () => complete(b, 's0'), cancel);
    const chain = await reunited(lab, id);
    expect(chain).toMatchObject({ status: 'cancelled', reason: 'no longer wanted' });
    expect(memos(chain)).toEqual([isBefore ? undefined : 's0 by b', undefined]);
  });

  test.each([
    ['claim', async (b) => void b.client.work(() => new Promise(() => {}))],
    ['result', (b) => b.client.submitStep('held', { memo: 'queued' })],
  ])('keeps the result that members saw, though a %s of theirs reaches the other branch first', async (_, act) => {
    const lab = await room();
    const { a, b, world, run, summon, complete } = lab;
    const id = await summon([...sequence(4), task('held'), task('open')]);
    await run(b.client.claimStep('held'));
    await fork(
      lab,
      () => complete(b, 's0'),
      async () => {
        await complete(a, 's0', 's1', 's2');
        await run(act(b));
        await world.advance(30_000);
      },
    );
    expect(memos(await reunited(lab, id))[0]).toBe('s0 by b');
  });

  test('keeps the cards and retractions of both histories', async () => {
    const lab = await room();
    const { a, world, run } = lab;
    const add = (title: string) => run(a.client.addCard({ type: 'finding', title, content: `About ${title}.` }));
    const wrong = await add('wrong');
    await fork(
      lab,
      async () => [await add('before'), await run(a.client.retractCard(wrong.id))],
      async () => [await add('apart 1'), await add('apart 2'), await add('apart 3')],
    );
    world.heal();
    await world.advance(15_000);
    for (const host of world.hosts) {
      const titles = (await run(host.client.searchCards({}))).map(({ title }) => title);
      expect(titles.sort()).toEqual(['apart 1', 'apart 2', 'apart 3', 'before']);
      expect((await run(host.client.getStatus())).problems).toEqual([]);
    }
  });

  test('merges what two members saw, with reviews, gates and large results, whatever their grants were', async () => {
    const lab = await room();
    const { a, b, c, run, summon, complete } = lab;
    const steps = [task('draft'), review('check', ['draft']), task('post', ['check'], { action: 'publish' })];
    const id = await summon([...steps, task('p'), task('q'), task('r'), task('s')]);
    const memo = 'long '.repeat(100_000);
    await fork(
      lab,
      async () => {
        const rejoin = lab.world.partition([c], [a, b]);
        await run(b.client.claimStep('draft'));
        await run(b.client.submitStep('draft', { memo }));
        await run(a.client.claimStep('check'));
        await run(a.client.reviewStep('check', { decision: 'approve' }));
        await run(a.client.approve((await run(a.client.listApprovals()))[0].id));
        await complete(b, 'post');
        a.crash();
        lab.world.partition([b], [c]);
        rejoin();
      },
      async () => {
        await lab.world.advance(5_000);
        await run(c.client.claimStep('draft').then(() => c.client.releaseStep('draft')));
        await run(a.client.claimStep('draft'));
        await complete(c, 'p', 'q', 'r', 's');
      },
      [b],
    );
    const chain = await reunited(lab, id);
    expect(chain.status).toBe('completed');
    expect(memos(chain)).toEqual([memo, '', 'post by b', 'p by c', 'q by c', 'r by c', 's by c']);
  });

  test('leaves each member on its own branch until the leader is back', async () => {
    const lab = await room();
    const { a, b, c, world, run, summon, get, complete } = lab;
    const id = await summon([task('x'), task('y'), task('z')]);
    await world.advance(1_000);
    const backup = a.backup();
    world.partition([c], [a, b]);
    await complete(b, 'x');
    a.restore(backup);
    world.heal();
    world.partition([b], [a, c]);
    await a.restart();
    await world.advance(5_000);
    await complete(c, 'y', 'z');
    a.crash();
    world.heal();
    await world.advance(30_000);
    expect(memos(await get(id, b))).toEqual(['x by b', undefined, undefined]);
    expect(memos(await get(id, c))).toEqual([undefined, 'y by c', 'z by c']);
    expect((await run(b.client.verify(id))).problems).toEqual([expect.stringContaining('forked')]);

    // The leader now reaches the other branch only through a member that is on its own.
    world.partition([a], [b]);
    await a.restart();
    await world.advance(30_000);
    expect(memos(await get(id, b))).toEqual(['x by b', 'y by c', 'z by c']);
    expect((await reunited(lab, id)).status).toBe('completed');
  });

  test('has the successor resolve it, if the log had been handed over', async () => {
    const lab = await room();
    const { a, b, c, run, summon, complete } = lab;
    const id = await summon([task('x'), task('y')]);
    await fork(
      lab,
      async () => [await run(a.client.handOver(id, b.did)), await complete(c, 'x')],
      () => complete(a, 'y'),
    );
    const chain = await reunited(lab, id);
    expect(chain.leader).toBe(b.did);
    expect(memos(chain)).toEqual(['x by c', 'y by a']);
  });

  test.each([
    [4, 1],
    [1, 4],
  ])('hands over no branch that the successor lacks, with %i results seen and %i unseen', async (before, after) => {
    const lab = await forkedSequence(before, after);
    const { a, b, world, run, id, steps } = lab;
    await world.advance(60_000);
    const met = new Promise((resolve) => a.client.on('peer', ({ did }) => did === b.did && resolve(did)));
    world.heal();
    await run(met.then(() => a.client.handOver(id, b.did)));
    const chain = await reunited(lab, id);
    expect(chain.leader).toBe(b.did);
    expect(memos(chain)).toEqual(steps.map((step, at) => (at < before ? `${step} by b` : undefined)));
  });

  test('takes a result that was queued for a grant which the leader had forgotten', async () => {
    const lab = await room('ab');
    const { a, b, run, summon, complete } = lab;
    const id = await summon([task('x'), task('y')]);
    await fork(
      lab,
      () => run(b.client.claimStep('x')),
      async () => [await complete(a, 'y'), await run(b.client.submitStep('x', { memo: 'queued' }))],
    );
    expect(memos(await reunited(lab, id))).toEqual(['queued', 'y by a']);
  });

  test('asks again for an approval whose action may have happened on the branch that lost', async () => {
    const lab = await room('ab');
    const { a, b, run, summon, complete } = lab;
    const id = await summon([task('x'), task('post', [], { action: 'publish' })]);
    await fork(
      lab,
      () => complete(b, 'x'),
      async () => [
        await run(a.client.approve((await run(a.client.listApprovals()))[0].id)),
        await run(a.client.claimStep('post')),
      ],
    );
    expect(stepOf(await reunited(lab, id), 'post').waiting.reason).toBe('approval');
  });
});

describe('Kept: a mission whose leader is restored unnoticed', () => {
  const cyclesOf = async ({ world, mission, run }, id: string) => {
    world.heal();
    await world.advance(15_000);
    const { cycles } = await mission(id);
    for (const host of world.hosts) {
      expect((await mission(id, host)).cycles).toEqual(cycles);
      expect(await run(host.client.verify(id))).toEqual({ ok: true, problems: [] });
    }
    return cycles;
  };
  const spec = { steps: [task('x'), task('y')], policy: 'autonomous', cadence: { intervalMs: 10 * MINUTE } };

  /** Members see `before`, and then the restored leader runs three cycles by itself. */
  async function ranOnAlone(before: (lab, id: string) => Promise<unknown>) {
    const lab = await room('ab');
    const { a, world, run, create } = lab;
    const id = await create(spec);
    await fork(
      lab,
      () => run(before(lab, id)),
      async () => [a.client.work(agreeable), await world.advance(25 * MINUTE)],
    );
    return { lab, id };
  }

  test('merges the results of the cycle that both branches were in, despite a pause and a spent budget', async () => {
    const lab = await room('ab');
    const { a, b, run, create, get, complete } = lab;
    const id = await create({ ...spec, policy: 'semiautonomous', budget: { maxSteps: 1 } });
    await fork(
      lab,
      async () => [await complete(b, 'x'), await run(a.client.pauseMission(id))],
      () => complete(a, 'y'),
    );
    expect(await cyclesOf(lab, id)).toMatchObject([{ status: 'completed' }]);
    expect(memos(await get(`${id}.1`))).toEqual(['x by b', 'y by a']);
    expect((await lab.mission(id)).status).toBe('paused');
  });

  test('keeps the cycles that it ran alone, if the members saw nothing settled', async () => {
    const { lab, id } = await ranOnAlone(({ b }) => b.client.claimStep('x'));
    expect((await cyclesOf(lab, id)).map(({ status }) => status)).toEqual(['completed', 'completed', 'completed']);
  });

  test('keeps a cycle cancelled, if members saw that', async () => {
    const { lab, id } = await ranOnAlone(({ a }, id) => a.client.cancelChain(`${id}.1`));
    expect((await cyclesOf(lab, id))[0].status).toBe('cancelled');
  });

  test('stays completed, if members saw it end', async () => {
    const { lab, id } = await ranOnAlone(({ a }, id) => a.client.completeMission(id));
    expect(await cyclesOf(lab, id)).toMatchObject([{ status: 'cancelled' }]);
    expect((await lab.mission(id)).status).toBe('completed');
  });
});

test('Kept: two voters that are restored unnoticed and go on lose nothing that the third holds', async () => {
  const lab = await room();
  const { a, b, c, world, summon, complete } = lab;
  const id = await summon([task('x'), task('y'), task('z')], { deputies: [b.did, c.did] });
  await world.advance(1_000);
  const backups = [a, b].map((host) => [host, host.backup()] as const);
  await complete(c, 'x');
  world.partition([c], [a, b]);
  for (const [host, backup] of backups) host.restore(backup);
  for (const [host] of backups) await host.restart();
  await world.advance(10_000);
  await complete(b, 'y');
  expect(memos(await reunited(lab, id))).toEqual(['x by c', 'y by b', undefined]);
  await complete(c, 'z');
  expect((await reunited(lab, id)).status).toBe('completed');
});

describe('verify rejects a carried result', () => {
  /** A resolved fork, signed again by its leader with another bundle in place of the superseded branch. */
  async function problemsWith(forge: (branch, resign) => unknown[]) {
    const lab = await room('ab');
    const { a, b, run, summon, complete } = lab;
    const id = await summon([task('x'), task('y')]);
    await fork(
      lab,
      () => complete(b, 'x'),
      () => complete(a, 'y'),
    );
    await reunited(lab, id);
    const file = JSON.parse((await run(a.client.exportLog(id))).text);
    const signer = new Signer(a.identity, file.room);
    const bodyOf = ({ body }) => decodeTrusted<Record<string, never>>(Buffer.from(body, 'base64'));
    const resign = (bodies) => {
      const signed = [];
      for (const body of bodies)
        signed.push(
          signer.sign('commit', { ...body, prev: signed.length > 0 ? hashOf(signed.at(-1).body) : body.prev }),
        );
      return signed;
    };
    let bundle: Uint8Array;
    const bodies = file.commits.map(bodyOf).map((body) => {
      if (!body.supersedes) return body;
      const branch = decodeTrusted<never[]>(Buffer.from(file.blobs[body.supersedes.cid], 'base64')).map(bodyOf);
      bundle = encode(forge(branch, resign));
      return { ...body, supersedes: blobRefOf(bundle), blobs: [blobRefOf(bundle)] };
    });
    return verifyHistory({ room: file.room, log: file.log, commits: resign(bodies), forks: [], blob: () => bundle })
      .problems;
  }
  const UNBACKED = [expect.stringMatching(/^Attributable: .*"y".*carried over, but no sound branch/)];

  test('only if it has been tampered with', async () => {
    expect(await problemsWith((branch, resign) => resign(branch))).toEqual([]);
  });

  test('that the superseded branch does not hold', async () => {
    expect(await problemsWith((branch, resign) => resign(branch.slice(0, 1)))).toEqual(UNBACKED);
  });

  test('that nobody had claimed on the superseded branch', async () => {
    const withoutClaim = ([first, ...rest]) => [{ ...first, acts: [] }, ...rest];
    expect(await problemsWith((branch, resign) => resign(withoutClaim(branch)))).toEqual(UNBACKED);
  });
});

test('Revocable: the results that a removed key gave to a restored leader count nowhere', async () => {
  const { ada, ben, eve, world, run } = await privateLab(['ben', 'eve']);
  const { chain_id } = await run(ada.client.summon({ goal: 'g', steps: ['x', 'y', 'z'].map((step) => task(step)) }));
  const complete = completer({ run, world });
  await world.advance(1_000);
  const backup = ada.backup();
  const rejoin = world.partition([eve], [ada, ben]);
  await complete(ben, 'x');
  await run(ada.client.removeMember(eve.did));
  await world.advance(1_000);
  ada.restore(backup);
  world.partition([ben], [ada, eve]);
  rejoin();
  await ada.restart();
  await world.advance(30_000);
  await complete(eve, 'x', 'y');

  world.heal();
  await world.advance(60_000);
  for (const { client } of [ada, ben])
    expect(memos(await run(client.getChain(chain_id)))).toEqual(['x by ben', undefined, undefined]);
});

test.each(['chain', 'mission'])('a %s counts what was spent on both branches of a fork', async (kind) => {
  const lab = await room('ab');
  const { a, b, world, run, summon, create, mission } = lab;
  const steps = [task('x', [], { retry_delay_ms: 0 }), task('y'), task('last')];
  const log = kind === 'chain' ? await summon(steps) : await create({ steps });
  await world.advance(1_000);
  const submit = async (host, step: string, result: object) => {
    await run(host.client.claimStep(step));
    await run(host.client.submitStep(step, result));
    await world.advance(1_000);
  };
  await fork(
    lab,
    () => submit(b, 'x', { cost: 1 }),
    async () => {
      await submit(a, 'x', { status: 'failed', cost: 2 });
      await submit(a, 'x', { cost: 4 });
      await submit(a, 'y', { cost: 8 });
    },
  );
  world.heal();
  await world.advance(15_000);
  const chain = await lab.get(kind === 'chain' ? log : `${log}.1`, b);
  expect([chain, ...chain.steps].map(({ spent }) => spent.cost)).toEqual([15, 7, 8, null]);
  if (kind === 'mission') expect((await mission(log)).spent.cost).toBe(15);
  expect(await run(b.client.verify(log))).toEqual({ ok: true, problems: [] });
  const { agents } = await run(a.client.getSwarmStatus());
  expect(agents.find(({ self }) => self).spent.cost).toBe(14);
});
