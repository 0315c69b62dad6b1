import { expect, test } from 'vitest';
import { agreeable, lab, outcomes, statuses, stepOf, task } from '../support/sim.js';

test('Exclusive: of two claims at one instant, one wins, and every node names it', async () => {
  const { a, b, c, run, summon, when } = await lab({ a: {}, b: {}, c: {} }, { faults: { delayMs: [1, 20] } });
  const winners = new Set();
  for (let round = 0; round < 40; round++) {
    const id = await summon([task(`only${round}`)]);
    for (const host of [b, c]) await when(id, Boolean, host);
    const claims = await run(Promise.allSettled([b, c].map(({ client }) => client.claimStep(`only${round}`))));
    expect(claims.filter(({ status }) => status === 'rejected')).toMatchObject([{ reason: { code: 'step_taken' } }]);
    const winner = claims[0]?.status === 'fulfilled' ? b : c;
    winners.add(winner);
    for (const host of [a, b, c]) {
      expect((await when(id, ({ status }) => status === 'running', host)).steps[0]).toMatchObject({
        assigned_to: winner.did,
        attempts: 1,
      });
    }
  }
  expect(winners.size).toBe(2);
});

test('a step goes through its lifecycle, and the events say so in order', async () => {
  const { a, b, summon, ended } = await lab({ a: {}, b: {} });
  const heard: string[] = [];
  a.client.on('chain', ({ status }) => heard.push(`chain ${status}`));
  a.client.on('step', ({ status }) => heard.push(status));
  b.client.work(() => b.delay(500).then(() => 'done'));
  await ended(await summon([task('t')]));
  expect(heard).toEqual(['chain open', 'chain running', 'claimed', 'executing', 'completed', 'chain completed']);
});

test('a join of uneven branches runs once, with both outputs', async () => {
  const { b, c, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  const joins: unknown[] = [];
  for (const { client } of [b, c]) {
    client.work((step) => {
      if (step.kind === 'merge') joins.push(step.inputs);
      return { memo: `did ${step.step_id}`, artifacts: [{ artifact_type: 'note', content: `of ${step.step_id}` }] };
    });
  }
  await ended(
    await summon([
      task('x1'),
      task('x2', ['x1']),
      task('y1'),
      task('y2', ['y1']),
      task('y3', ['y2']),
      task('j', ['x2', 'y3'], { kind: 'merge' }),
    ]),
  );
  const input = (id: string) => ({
    step_id: id,
    memo: `did ${id}`,
    artifacts: [{ artifact_type: 'note', content: `of ${id}` }],
  });
  expect(joins).toMatchObject([[input('x2'), input('y3')]]);
});

test('a fast branch does not wait for a slow one', async () => {
  const { b, summon, ended } = await lab({ a: {}, b: {} });
  const finished: string[] = [];
  b.client.work(
    async ({ step_id }) => {
      await b.delay(step_id === 'slow' ? 60_000 : 10);
      return String(finished.push(step_id));
    },
    { concurrency: 2 },
  );
  await ended(await summon([task('slow'), task('first'), task('second', ['first'])]));
  expect(finished).toEqual(['first', 'second', 'slow']);
});

test('a worker keeps to its concurrency under two leaders, and handing a grant back costs nothing', async () => {
  const { a, b, c, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  let running = 0;
  let most = 0;
  c.client.work(
    async () => {
      most = Math.max(most, ++running);
      await c.delay(100);
      return String(running--);
    },
    { concurrency: 3 },
  );
  const steps = Array.from({ length: 20 }, (_, n) => task(`s${n}`, [], { max_retries: 0 }));
  const ids = [await summon(steps, {}, a), await summon(steps, {}, b)];
  for (const id of ids) expect((await ended(id)).steps.map(({ attempts }) => attempts)).toEqual(steps.map(() => 1));
  expect(most).toBe(3);
});

test('Explained: a step waits for a capable agent and says so, then goes to the one that comes', async () => {
  const { b, world, run, summon, when, ended, a } = await lab({ a: {}, b: {} });
  b.client.work(agreeable);
  const id = await summon([
    task('any'),
    task('rare', ['any'], { requirements: { capabilities: ['genetics'] } }),
    task('end', ['rare']),
  ]);
  const stalled = await when(id, (chain) => stepOf(chain, 'any').status === 'completed');
  expect(stepOf(stalled, 'rare').waiting).toEqual({
    reason: 'no_eligible_agent',
    detail: expect.stringContaining('genetics'),
  });
  expect(stepOf(stalled, 'end').waiting).toEqual({ reason: 'dependencies', detail: 'Waits for "rare".' });
  await expect(run(b.client.claimStep('rare'))).rejects.toMatchObject({ code: 'not_eligible' });
  await expect(run(b.client.claimStep('end'))).rejects.toMatchObject({ code: 'not_ready' });
  await expect(run(a.client.waitForChain(id, { timeoutMs: 50 }))).rejects.toMatchObject({
    code: 'timeout',
    message: expect.stringMatching(/"rare" waits \(no_eligible_agent\).*genetics/),
  });

  const expert = await world.start('expert', { capabilities: ['genetics'] });
  expert.client.work(agreeable);
  expect(stepOf(await ended(id), 'rare').assigned_to).toBe(expert.did);
});

test('a reputation requirement shuts out a newcomer, until accepted work has earned it, and across a restart', async () => {
  const { a, b, run, summon, when, ended } = await lab({ a: {}, b: {} });
  b.client.work(agreeable);
  const demanding = [task('t', [], { requirements: { min_reputation: 0.8 } })];
  const id = await summon(demanding);
  await when(id, (chain) => /reputation of 0.8.*has 0.5/.test(stepOf(chain, 't').waiting?.detail ?? ''));
  await ended(await summon(Array.from({ length: 8 }, (_, n) => task(`easy${n}`))));
  expect((await ended(id)).status).toBe('completed');

  await a.stop();
  await a.restart();
  expect((await run(a.client.waitForPeers(1)))[0]?.reputation).toBeGreaterThan(0.8);
});

test('trust: an agent takes no steps from a leader it does not trust, and a leader grants none to such an agent', async () => {
  const { a, b, c, run, summon, get, world, ended } = await lab({ a: {}, b: {}, c: {} });
  await a.restart({ trust: [c.did] });
  await c.restart({ trust: [b.did] });
  for (const { client } of [b, c]) client.work(agreeable);
  const id = await summon([task('t')]);
  await world.advance(10_000);
  expect((await get(id)).steps[0]).toMatchObject({ attempts: 0, waiting: { reason: 'no_eligible_agent' } });
  for (const { client } of [b, c])
    await expect(run(client.claimStep('t'))).rejects.toMatchObject({ code: 'not_eligible' });

  (await c.restart({ trust: 'anyone' })).client.work(agreeable);
  expect((await ended(id)).steps[0]?.assigned_to).toBe(c.did);
});

test('getPendingSteps holds up to max, never two steps with one ID, and waits only if asked', async () => {
  const { b, run, summon, world } = await lab({ a: {}, b: {} });
  expect(await run(b.client.getPendingSteps())).toEqual([]);
  const waiting = b.client.getPendingSteps({ waitMs: 60_000 });
  await world.advance(5_000);
  const first = await summon([task('x'), task('y')]);
  expect(await run(waiting)).toMatchObject([{ chain_id: first, step_id: 'x', attempt: 1, feedback: [], inputs: [] }]);

  const second = await summon([task('x'), task('z')]);
  await world.advance(100);
  const held = async (max: number) =>
    (await run(b.client.getPendingSteps({ max }))).map(({ chain_id, step_id }) => [chain_id, step_id]);
  expect(await held(1)).toEqual([[first, 'x']]);
  expect(await held(9)).toEqual([
    [first, 'x'],
    [first, 'y'],
    [second, 'z'],
  ]);
  await expect(run(b.client.claimStep('x', { chain_id: second }))).rejects.toMatchObject({ code: 'ambiguous_step' });
  expect(await run(b.client.submitStep('x', { status: 'completed', memo: 'ok' }))).toEqual({ state: 'accepted' });
  expect(await held(9)).toContainEqual([second, 'x']);
});

test('a released step goes to another agent at no cost in retries', async () => {
  const { b, c, run, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  const id = await summon([task('t', [], { max_retries: 0 })]);
  await run(b.client.claimStep('t'));
  await run(b.client.releaseStep('t'));
  c.client.work(agreeable);
  expect(outcomes(await ended(id), 't')).toEqual(['released', 'accepted']);
});

test('stopping a worker aborts its handlers and releases their steps', async () => {
  const { b, c, run, summon, when, ended } = await lab({ a: {}, b: {}, c: {} });
  let signal: AbortSignal | undefined;
  const worker = b.client.work((_, context) => {
    signal = context.signal;
    return new Promise(() => {});
  });
  const id = await summon([task('t')]);
  await when(id, (chain) => chain.steps[0]?.status === 'executing');
  await run(worker.stop());
  expect(signal?.aborted).toBe(true);
  c.client.work(agreeable);
  expect(outcomes(await ended(id), 't')).toEqual(['released', 'accepted']);
});

test('a submit by a non-holder and a cancel by a stranger are refused by name', async () => {
  const { b, c, run, summon, get } = await lab({ a: {}, b: {}, c: {} });
  const id = await summon([task('t')]);
  await run(b.client.claimStep('t'));
  await expect(run(c.client.submitStep('t', { memo: 'mine' }))).rejects.toMatchObject({ code: 'not_holder' });
  await expect(run(c.client.cancelChain(id))).rejects.toMatchObject({ code: 'not_authorized' });
  expect(await get(id)).toMatchObject({ status: 'running', steps: [{ status: 'claimed', assigned_to: b.did }] });
});

test('Final: cancelling stops what runs and keeps what is done', async () => {
  const { a, b, run, summon, when, ended, world } = await lab({ a: {}, b: {} });
  let signal: AbortSignal | undefined;
  b.client.work((step, context) => {
    signal = context.signal;
    return step.step_id === 'one' ? 'done' : new Promise(() => {});
  });
  const id = await summon([task('one'), task('two', ['one']), task('three', ['two'])]);
  await when(id, (chain) => stepOf(chain, 'two').status === 'executing');
  await run(a.client.cancelChain(id, 'no longer needed'));
  const chain = await ended(id, b);
  expect(chain).toMatchObject({ status: 'cancelled', reason: 'no longer needed' });
  expect(statuses(chain)).toEqual({ one: 'completed', two: 'cancelled', three: 'cancelled' });
  await world.until(() => signal?.aborted);
  await expect(run(a.client.retryStep('one', { chain_id: id }))).rejects.toMatchObject({ code: 'invalid_state' });
});

test('Gated: an action waits for its summoner, and a denial skips it and what depends on it', async () => {
  const { a, b, run, summon, when, ended } = await lab({ a: {}, b: {} });
  b.client.work(agreeable);
  const id = await summon([
    task('draft'),
    task('post', ['draft'], { action: 'publish' }),
    task('mail', [], { action: 'send' }),
    task('log', ['mail']),
  ]);
  const gated = await when(id, (chain) => stepOf(chain, 'post').waiting?.reason === 'approval');
  expect(statuses(gated)).toEqual({ draft: 'completed', post: 'pending', mail: 'pending', log: 'pending' });

  const [mail, post] = await run(a.client.listApprovals());
  expect(post).toMatchObject({ action: 'publish', inputs: [{ step_id: 'draft', memo: 'did draft' }] });
  await expect(run(b.client.approve(post.id))).rejects.toMatchObject({ code: 'not_authorized' });
  await run(a.client.approve(post.id));
  await run(a.client.deny(mail.id, 'wrong list'));
  const chain = await ended(id);
  expect(statuses(chain)).toEqual({ draft: 'completed', post: 'completed', mail: 'skipped', log: 'skipped' });
  expect(stepOf(chain, 'mail').reason).toMatch(/send was denied by .*: wrong list/);
});

test('an aborted handler keeps its slot until it returns', async () => {
  const { a, summon, ended } = await lab({ a: {} });
  let running = 0;
  let most = 0;
  a.client.work(async () => {
    most = Math.max(most, ++running);
    await a.delay(2_000);
    return String(running--);
  });
  const steps = ['x', 'y', 'z'].map((id) => task(id, [], { timeout_ms: 100, max_retries: 0 }));
  await ended(await summon(steps, { on_max_retries: 'skip' }));
  expect(most).toBe(1);
});

test('a worker that has stopped trusting a leader is offered nothing more under its old claim', async () => {
  const { a, b, world, run, summon, when } = await lab({ a: {}, b: {} });
  b.client.work(agreeable);
  const id = await summon([task('first'), task('t', ['first'], { action: 'publish' })]);
  await when(id, (chain) => stepOf(chain, 't').waiting?.reason === 'approval');
  (await b.restart({ trust: [] })).client.work(agreeable);
  await world.advance(5_000);
  await run(a.client.approve((await run(a.client.listApprovals()))[0].id));
  await world.advance(30_000);
  expect((await run(a.client.auditLog(id))).at(-1)?.type).toBe('approve');
});

test.each(['close', 'leaveRoom'])('a call that waits on a silent peer settles on %s', async (way) => {
  const { a, b, world, run } = await lab({ a: {}, b: {} });
  b.freeze();
  await world.advance(2_500);
  const calls = Promise.allSettled([a.client.getPendingSteps(), a.client.getChain('chain_0')]);
  await world.advance(10);
  await run(a.client[way](way === 'close' ? undefined : 'lab'));
  expect((await run(calls, { withinMs: 1_000 }))[1].status).toBe('rejected');
});

test('Gated: a holder that was frozen while it asked does not act on the approval that its successor used', async () => {
  const { a, b, c, world, run, summon, when, ended } = await lab({ a: {}, b: {}, c: {} });
  const published: string[] = [];
  const publisher =
    (name: string) =>
    async (_, { requestApproval }) =>
      String(await requestApproval('publish').then(() => published.push(name)));
  b.client.work(publisher('b'));
  const id = await summon([task('t')]);
  await when(id, (chain) => stepOf(chain, 't').waiting?.reason === 'approval', b);
  b.freeze();
  c.client.work(publisher('c'));
  await when(id, (chain) => stepOf(chain, 't').assigned_to === c.did && stepOf(chain, 't').waiting);
  await run(a.client.approve((await run(a.client.listApprovals()))[0].id));
  await ended(id);
  b.thaw();
  await ended(id, b);
  await world.advance(1_000);
  expect(published).toEqual(['c']);
});
