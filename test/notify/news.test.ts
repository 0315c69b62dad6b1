/** What a hook is told and when, in virtual time. */
import { expect, test } from 'vitest';
import { type Memory, NO_MEMORY } from '../../src/cli/notify/news.js';
import { type Hook, HookRefusal, NOTIFICATION_KINDS, type Notification } from '../../src/cli/notify/notification.js';
import { Notifier, type NotifierOptions } from '../../src/cli/notify/notifier.js';
import type { Host, World } from '../sim/world.js';
import { HOUR, MINUTE, missionLab } from '../support/missions.js';
import { agreeable, task } from '../support/sim.js';

const GATED = [task('post', [], { action: 'publish' })];

/** Its state survives its host's restarts, as the real notifier's file does. */
function listener(world: World, host: Host, options: Partial<NotifierOptions> = {}) {
  const { clock } = world.machine(`hook of ${host.name}`).boot();
  const told: Notification[] = [];
  const warnings: string[] = [];
  let memory: Memory = NO_MEMORY;
  const hook: Hook = { name: 'url', timeoutMs: 10_000, send: async (one) => void told.push(one) };
  const start = () =>
    new Notifier(host.client, {
      hook,
      kinds: NOTIFICATION_KINDS,
      clock,
      memory,
      async save(next) {
        memory = next;
      },
      isTrusted: () => true,
      warn: (message) => warnings.push(message),
      ...options,
    });
  let notifier = start();
  return {
    told,
    hook,
    warnings,
    /** What is told from the last call until `ms` from now. */
    async after(ms: number) {
      await world.advance(ms);
      return told.splice(0).map(({ kind, cycle, reason }) => `${kind} ${cycle ?? reason ?? ''}`.trim());
    },
    async downDuring(meanwhile: () => Promise<unknown> = async () => {}) {
      await world.run(notifier.close());
      await host.stop();
      await meanwhile();
      await host.restart();
      notifier = start();
    },
  };
}

async function pair(options: Partial<NotifierOptions> = {}) {
  const room = await missionLab({ ada: {}, bob: {} });
  const [ada, bob] = room.world.hosts as [Host, Host];
  return { ...room, ada, bob, heard: listener(room.world, bob, options) };
}

test('a member is told of approvals, cycles and the end, once each, across restarts', async () => {
  const { ada, heard, create, asked, run } = await pair();
  ada.client.work(agreeable);
  const approveNext = async () => run(ada.client.approve((await asked())[0]?.id ?? ''));
  await create({ steps: GATED, maxCycles: 2 });
  expect(await heard.after(10_000)).toEqual(['approval']);
  await heard.downDuring();
  expect(await heard.after(3 * MINUTE)).toEqual([]);
  await heard.downDuring(async () => {
    await approveNext();
    await asked();
  });
  expect(await heard.after(10_000)).toEqual(['cycle 1', 'approval']);
  await approveNext();
  expect(await heard.after(10_000)).toEqual(['cycle 2', 'completed']);
  await heard.downDuring();
  expect(await heard.after(3 * MINUTE)).toEqual([]);
});

test('time away is summed up, and a newcomer is told only what is open', async () => {
  const { world, ada, heard, create, over } = await pair();
  ada.client.work(agreeable);
  await heard.downDuring(async () => {
    await over(await create({ maxCycles: 6 }));
    await create({ steps: GATED });
    await world.advance(1_000);
  });
  expect(await heard.after(10_000)).toEqual(['cycle 6', 'completed', 'approval']);
  expect(await listener(world, await world.start('cyd')).after(3 * MINUTE)).toEqual(['approval']);
});

test('a stall is told after its grace, once, and rest is no stall even with the leader away', async () => {
  const { ada, heard, create, run } = await pair({ kinds: ['stalled'] });
  await create({ cadence: { intervalMs: HOUR / 4 } });
  await run(ada.client.pauseMission(await create({})));
  await create({ window: { recurrence: { type: 'daily', startTime: '12:00', endTime: '13:00' }, timeZone: 'UTC' } });
  expect(await heard.after(50_000)).toEqual([]);
  expect(await heard.after(MINUTE)).toEqual(['stalled no_eligible_agent']);
  await heard.downDuring();
  expect(await heard.after(2 * MINUTE)).toEqual([]);
  ada.client.work(agreeable);
  await heard.after(10_000);
  await ada.stop();
  expect(await heard.after(10 * MINUTE)).toEqual([]);
  expect(await heard.after(5 * MINUTE)).toEqual(['stalled leader_offline']);
});

test('a failure is told, and nothing of a leader who is not trusted', async () => {
  const { world, ada, heard, create } = await pair({ kinds: ['failed', 'approval'] });
  const wary = listener(world, ada, { isTrusted: () => false });
  ada.client.work(() => ({ status: 'failed' }));
  await create({ policy: 'autonomous', maxCycles: 1, steps: [task('t', [], { max_retries: 0 })] });
  expect(await heard.after(10_000)).toEqual(['failed']);
  await world.run(ada.client.summon({ goal: 'g', steps: GATED }));
  expect(await heard.after(10_000)).toEqual(['approval']);
  expect(await wary.after(0)).toEqual([]);
});

test.each([
  ['hangs', 6, (signal: AbortSignal) => new Promise<void>((_, no) => signal.addEventListener('abort', no))],
  ['refuses', 1, () => Promise.reject(new HookRefusal('No.'))],
])('a hook that %s gets %i tries, and the news again at the next start', async (_, tries, fail) => {
  const { heard, create } = await pair();
  const { send } = heard.hook;
  heard.hook.send = (_one, signal) => fail(signal);
  await create({ steps: GATED });
  await heard.after(10 * MINUTE);
  expect(heard.warnings).toHaveLength(tries);
  heard.hook.send = send;
  await heard.downDuring();
  expect(await heard.after(10_000)).toEqual(['approval']);
});

test('a flood is cut to the size of the queue', async () => {
  const { heard, create } = await pair();
  await create({ policy: 'advisory', steps: Array.from({ length: 120 }, (_, at) => task(`t${at}`)) });
  expect(await heard.after(20_000)).toHaveLength(100);
  expect(heard.warnings).toEqual([expect.stringContaining('dropped 20 notifications')]);
});

test("the room's text can neither ping nor link", async () => {
  const { world, heard, create } = await pair();
  await create({ goal: '<!here> @all\n\x1b[2J [a](b) http://x.test #c\u2028www.x.test', steps: GATED });
  await world.advance(10_000);
  expect(heard.told[0]?.text).toContain(
    '"&lt;!here&gt; ＠all \\u001b[2J [a] (b) http[:]//x[.]test ＃c www[.]x[.]test"',
  );
});
