import { expect, test } from 'vitest';
import { decodeTrusted } from '../../src/protocol/codec.js';
import { BOUNDS, OUTPUT_LIMITS } from '../../src/protocol/limits.js';
import { withMallory } from '../support/mallory.js';
import { task } from '../support/sim.js';

/** A step that has written `text` and still runs, on the member that Mallory is connected to. */
async function running(text: string) {
  const scene = await withMallory({ a: {} });
  scene.a.client.work(async (_, { log, signal }) => {
    log(text);
    await scene.a.delay(60_000, signal);
    return 'done';
  });
  const chain = await scene.summon([task('t')]);
  const { steps } = await scene.when(chain, ({ steps }) => steps[0].status === 'executing');
  await scene.world.advance(1_000);
  return { ...scene, attempt: { chain, step: 't', grant: 1, started_at: steps[0].history[0].started_at } };
}

test('output goes to nobody unasked, and a member that asks without end gets only its share', async () => {
  const { world, tell, received, overheard, attempt } = await running('x'.repeat(OUTPUT_LIMITS.answerBytes));
  const answers = () => received.flatMap((one) => (one.type === 'answer' && one.id === 'out' ? one : []));
  expect(JSON.stringify([received, overheard]).length).toBeLessThan(OUTPUT_LIMITS.answerBytes);

  const query = { type: 'output', ...attempt, from: 0, until: 'text', waitMs: 0 };
  for (let count = 0; count < 200; count++) tell({ type: 'query', id: 'out', query });
  await world.advance(1_000);
  const { burst, perSecond } = BOUNDS.outputBytes;
  expect(answers().length).toBeGreaterThan(0);
  expect((answers().length - 1) * OUTPUT_LIMITS.answerBytes).toBeLessThanOrEqual(burst + perSecond);
});

test("another member cannot sign an attempt's transcript", async () => {
  const { a, world, run, tell, sign, act, received, attempt } = await running('true');
  const { chain, ...answering } = attempt;
  tell({
    type: 'acts',
    acts: [sign('act', act(chain, { type: 'transcript', ...answering, transcript: { text: 'lie' } }))],
  });
  await world.advance(100);
  const [refusal] = received.flatMap((one) => (one.type === 'refusals' ? one.refusals : []));
  expect(decodeTrusted(refusal.body)).toMatchObject({ code: 'not_holder' });
  await run(a.client.cancelChain(chain));
  expect((await run(a.client.readStepOutput('t'))).output).toEqual([{ attempt: 1, text: 'true' }]);
});

test('a follower takes only what the holder has signed for this attempt', async () => {
  const { a, world, run, tell, sign, act, beat, received, summon, get, mallory, warnings } = await withMallory({
    a: {},
  });
  const chain = await summon([task('t')]);
  const claim = { type: 'claim', capabilities: [], boot: 'b', standing: false, step: 't' };
  tell({ type: 'beat', beat: sign('beat', beat(1)) });
  tell({ type: 'acts', acts: [sign('act', act(chain, claim))] });
  await world.advance(100);
  const { started_at } = (await get(chain)).steps[0].history[0];
  const other = world.machine('other');

  const reading = a.client.readStepOutput('t', { waitMs: 5_000 });
  const said = (text: string, more = {}) => {
    const excerpt = { at: 0, bytes: Buffer.from(text), written: text.length };
    return { by: mallory.did, chain, step: 't', grant: 1, started_at, ...excerpt, ...more };
  };
  for (const answer of [
    sign('output', said('from another member', { by: other.did }), other.identity),
    sign('output', said("in the holder's name"), other.identity),
    sign('output', said('of another attempt', { grant: 2 })),
    'no answer at all',
    sign('output', said('true')),
  ]) {
    await world.advance(300);
    const asked = received.flatMap((one) => (one.type === 'query' && one.query.type === 'output' ? one.id : []));
    tell({ type: 'answer', id: asked.at(-1), answer });
  }
  expect((await run(reading)).output).toEqual([{ attempt: 1, text: 'true' }]);
  expect(warnings).toEqual([]);
});
