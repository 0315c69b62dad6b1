import { expect, test } from 'vitest';
import type { SocietyClient, StepOutput } from '../../src/index.js';
import { OUTPUT_LIMITS } from '../../src/protocol/limits.js';
import { lab, outcomes, review, stepOf, task } from '../support/sim.js';

function follow(client: SocietyClient, step: string, options = {}) {
  const pieces: StepOutput[] = [];
  const byAttempt = (): Record<number, string> => {
    const texts: Record<number, string> = {};
    for (const { attempt, text } of pieces) texts[attempt] = (texts[attempt] ?? '') + text;
    return texts;
  };
  const ended = (async () => {
    for await (const piece of client.followStep(step, options)) pieces.push(piece);
    return byAttempt();
  })();
  return { byAttempt, ended };
}

test('every member sees each attempt in turn, from before its grant, from its middle and after its end', async () => {
  const { a, w, f, world, run, summon, ended, get } = await lab({ a: {}, w: {}, f: {} });
  const chain_id = await summon([task('t', [], { retry_delay_ms: 10 }), task('next', ['t'])]);
  const early = [a, w, f].map(({ client }) => follow(client, 't', { chain_id }));
  await world.advance(500);
  const given: unknown[] = [];
  w.client.work(async (step, { log }) => {
    if (step.step_id === 'next') return `${given.push(step)}`;
    log(`start ${step.attempt}\n`);
    await w.delay(8_000);
    log('é'.repeat(3_000));
    if (step.attempt === 1) throw new Error('no');
    return 'done';
  });
  await world.advance(200);
  for (const { byAttempt } of early) expect(byAttempt()).toEqual({ 1: 'start 1\n' });
  const late = follow(f.client, 't');

  await world.advance(5_000);
  for (const host of [a, w, f]) {
    const { last_output_at, history } = stepOf(await get(chain_id, host), 't');
    expect(Math.abs(last_output_at - history[0].started_at)).toBeLessThan(200);
  }
  const chain = await ended(chain_id, f);
  const whole = { 1: `start 1\n${'é'.repeat(3_000)}`, 2: `start 2\n${'é'.repeat(3_000)}` };
  for (const follower of [...early, late]) expect(await run(follower.ended)).toEqual(whole);

  await run(w.client.close());
  expect(await run(follow(f.client, 't').ended)).toEqual(whole);
  const { history, result, last_output_at } = stepOf(chain, 't');
  expect((await run(f.client.getArtifact(history[0].transcript.cid))).content).toBe(whole[1]);
  expect([result.artifacts, last_output_at]).toEqual([[], undefined]);
  expect(JSON.stringify(given)).not.toMatch(/start 2|transcript/);
  expect(stepOf(chain, 'next').history[0]).not.toHaveProperty('transcript');
});

test('attempts that time out or are cancelled keep their transcripts, as verdicts do', async () => {
  const { a, w, r, f, world, run, summon, ended, when } = await lab({ a: {}, w: {}, r: {}, f: {} });
  for (const host of [w, r]) {
    host.client.work(async ({ step_id, attempt, kind }, { log, signal }) => {
      log(`${step_id} ${attempt} ${'.'.repeat(attempt === 2 ? 5_000 : 0)}`);
      if (step_id === 'slow') await host.delay(60_000, signal).finally(() => log('too late'));
      return kind === 'review' ? { decision: 'approve' } : 'done';
    });
  }
  const slow = task('slow', ['check'], { timeout_ms: 2_000, retry_delay_ms: 10 });
  const id = await summon([task('t'), review('check', ['t']), slow]);
  const live = follow(f.client, 'slow', { chain_id: id });
  await when(id, (chain) => stepOf(chain, 'slow').attempts === 2 && stepOf(chain, 'slow').status === 'executing');
  await run(a.client.cancelChain(id));
  const whole = { 1: 'slow 1 ', 2: `slow 2 ${'.'.repeat(5_000)}` };
  expect(await run(live.ended)).toEqual(whole);

  await world.advance(1_000);
  for (const host of [w, r]) await run(host.client.close());
  expect(outcomes(await ended(id, f), 'slow')).toEqual(['timed_out', 'withdrawn']);
  expect(await run(follow(f.client, 'slow').ended)).toEqual(whole);
  expect(await run(follow(f.client, 'check').ended)).toEqual({ 1: 'check 1 ' });
});

test('a child can be followed before it exists, and a step that can never exist is refused', async () => {
  const { a, f, world, run, summon } = await lab({ a: {}, f: {} });
  const chain_id = await summon([task('first'), task('each', ['first'], { for_each: '[1, 2]' })]);
  const [child, never] = ['each[1]', 'each[2]'].map((step) => follow(f.client, step, { chain_id }));
  const stop = new AbortController();
  const stopped = follow(f.client, 'first', { chain_id, signal: stop.signal });
  for (const step of ['frist', 'first[0]'])
    await expect(run(follow(f.client, step, { chain_id }).ended)).rejects.toMatchObject({ code: 'not_found' });
  await world.advance(100);
  stop.abort();
  expect(await run(stopped.ended)).toEqual({});

  a.client.work(({ step_id }, { log }) => {
    log(`I am ${step_id}.\n`);
    return step_id;
  });
  expect([await run(child.ended), await run(never.ended)]).toEqual([{ 1: 'I am each[1].\n' }, {}]);
});

test('an answer that was also printed is stored once', async () => {
  const { a, f, run, summon, ended } = await lab({ a: {}, f: {} });
  const memo = 'An answer. '.repeat(1_000);
  a.client.work((_, { log }) => {
    log(`é\n${memo}\n`);
    return memo;
  });
  const chain = await ended(await summon([task('t')]), f);
  expect(chain.steps[0].history[0].transcript).toEqual({ size: memo.length + 4 });
  expect(await run(follow(f.client, 't').ended)).toEqual({ 1: `é\n${memo}\n` });
});

test('of a flood the reader gets both ends, and is told how much was left out', async () => {
  const { w, f, run, summon, ended } = await lab({ a: {}, w: {}, f: {} });
  const line = `${'x'.repeat(1_023)}\n`;
  w.client.work(async (_, { log }) => {
    log('first\n');
    for (let round = 0; round < 10; round++) {
      log(line.repeat(10_240));
      await w.delay(50);
    }
    log('last\n');
    return 'done';
  });
  const chain_id = await summon([task('t')]);
  const live = await run(follow(f.client, 't', { chain_id }).ended);
  expect(live[1]).toMatch(/^first\n.*of output left out\]\n.*last\n$/s);
  expect(live[1].length).toBeLessThan(3 * OUTPUT_LIMITS.keptBytes);

  const { transcript } = (await ended(chain_id)).steps[0].history[0];
  expect(transcript.size).toBe(100 * 2 ** 20 + 11);
  const kept = await run(follow(f.client, 't').ended);
  expect(kept[1]).toMatch(/^first\n[x\n]+\[99 MiB of output left out\]\n[x\n]+last\n$/);
  expect((await run(f.client.getArtifact(transcript.cid))).content).toBe(kept[1]);
});

test("the room's secret is masked though it is written in two calls", async () => {
  const { a, f, run, summon } = await lab({ a: {}, f: {} });
  const { invite } = await run(a.client.createRoom('other'));
  a.client.work(async (_, { log }) => {
    for (const piece of invite.match(/.{1,9}/g)) {
      log(piece);
      await a.delay(100);
    }
    return 'done';
  });
  const { room_id: room } = (await run(f.client.listRooms()))[0];
  const seen = await run(follow(f.client, 't', { chain_id: await summon([task('t')], { room }) }).ended);
  expect(seen[1]).toContain('[redacted]');
  expect(seen[1].length).toBeLessThan(invite.length - 30);
});
