/** What a person sees of chains that grow. The chains are real, from the simulator. */
import { afterEach, expect, test, vi } from 'vitest';
import { dueNotifications, NO_MEMORY } from '../../src/cli/notify/news.js';
import { ProgressDisplay } from '../../src/cli/progress/display.js';
import { approvalLines } from '../../src/cli/terminal/approval-view.js';
import { chainLines } from '../../src/cli/terminal/chain-view.js';
import { finalResultLines, stepLines } from '../../src/cli/terminal/results-view.js';
import type { Chain, EventOf } from '../../src/index.js';
import { review, stepOf, task, team } from '../plans/support.js';

const nameOf = (did?: string) => (did ? 'bob' : '');
const numbers = (length: number) => Array.from({ length }, (_, at) => at);
const failingOn = (bad: number) => (step) => (step.item === bad ? { status: 'failed', memo: 'no disk' } : undefined);

afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

/** What a display prints off a terminal, with `tell` given the display and a virtual clock. */
function printed(chain: Chain, tell: (display: ProgressDisplay) => void): string[] {
  vi.useFakeTimers();
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const display = new ProgressDisplay(chain, nameOf);
  tell(display);
  display.close();
  return write.mock.calls
    .map(([chunk]) => chunk)
    .join('')
    .trimEnd()
    .split('\n');
}

test('the live view folds a fan-out, and names its failure', async () => {
  const { a, summon, ended } = await team(failingOn(29));
  const events: EventOf<'step'>[] = [];
  a.client.on('step', (event) => events.push(event));
  const inner = [task('patch', [], { max_retries: 0 })];
  const fix = {
    step_id: 'fix',
    depends_on: ['list'],
    for_each: numbers(30),
    max_parallel: 1,
    when: 'item % 2 == 1',
    steps: inner,
  };
  const chain = await ended(await summon([task('list'), fix]));
  const before = {
    ...chain,
    steps: chain.steps.filter(({ parent }) => !parent).map((step) => ({ ...step, status: 'pending', attempts: 0 })),
  };
  expect(printed(before, (display) => events.map((event) => display.update(event))).slice(-3)).toEqual([
    '● fix started: 30 items',
    expect.stringMatching(/^✗ fix\[29\]\/patch failed.*no disk/),
    expect.stringMatching(/ fix: 14 of 30 items done, 15 skipped, 1 failed: fix\[29\]\/patch$/),
  ]);
});

test('a fan-out that is heard to end before its items do is shown once, with all of them done', () => {
  const steps = [{ ...task('fix'), for_each: [1, 2], status: 'pending', attempts: 0 }];
  const lines = printed({ steps }, (display) => {
    for (const status of ['executing', 'completed']) {
      display.update({ step_id: 'fix', status, attempts: 0, fan_out: true, children: 2 });
      for (const step_id of ['fix[0]', 'fix[1]']) display.update({ step_id, parent: 'fix', status, attempts: 1 });
    }
  });
  expect(lines).toEqual(['● fix started: 2 items', '✓ fix: 2 of 2 items done']);
});

test('10,000 items that each fail once, and a long sleep, take a few lines', () => {
  const steps = [
    { ...task('fix'), for_each: 'params.all', status: 'pending', attempts: 0 },
    { ...task('soak'), sleep: 60_000, status: 'pending', attempts: 0 },
  ];
  const lines = printed({ steps }, (display) => {
    const fix = { step_id: 'fix', attempts: 0, children: 10_000, fan_out: true };
    display.update({ ...fix, status: 'executing' });
    for (const at of numbers(10_000)) {
      const item = { step_id: `fix[${at}]`, parent: 'fix', attempts: 1 };
      display.update({ ...item, status: 'pending', reason: 'busy' });
      display.update({ ...item, status: 'completed' });
      if (at % 2_000 > 0) continue;
      const waiting = { reason: 'sleep', detail: `Sleeps for another ${at}s.` };
      display.explainWaits({ steps: [{ ...steps[1], waiting }] });
      vi.advanceTimersByTime(1_000);
    }
    display.update({ ...fix, status: 'completed' });
  });
  expect(lines.length).toBeLessThan(25);
  expect(lines.filter((line) => line.includes('Sleeps'))).toHaveLength(1);
  expect(lines.at(-1)).toBe('✓ fix completed: 10,000 of 10,000 items done');
});

test('chain show puts children under their parent, with items, outputs, params and skips', async () => {
  const { finish } = await team(failingOn(7));
  const chain = await finish(
    [
      task('few', [], { for_each: ['a', 'b'] }),
      task('page', ['few'], { when: 'params.limit < 2' }),
      task('many', ['few'], { for_each: numbers(8), max_parallel: 1, max_retries: 0 }),
    ],
    { params: { limit: { default: 20 } } },
  );
  expect(chainLines(chain, nameOf, false).slice(2).join('\n')).toMatchInlineSnapshot(`
    "Params: limit = 20
    Reason: step "many[7]" failed after 1 attempt: no disk

    ✓    few        completed       2 of 2 items done
    │    ✓ few[0]   completed  bob  item "a", output "a"
    │    ✓ few[1]   completed  bob  item "b", output "b"
    ├─»  page       skipped
    ○    many       pending         7 of 8 items done, 1 failed: many[7]
         ✗ many[7]  failed     bob  item 7

    --all lists 7 more steps.

    many[7]: failed after 1 attempt: no disk
    page: its condition is false: params.limit < 2"
  `);
  expect(chainLines(chain, nameOf, true).filter((line) => /✓ many\[/.test(line))).toHaveLength(7);
  expect(stepLines(stepOf(chain, 'few[1]'), nameOf).join('\n')).toMatch(
    /Part of: few\nItem:\n {2}│ "b".*\[output\]\n {2}│ "b"/s,
  );
});

test.each([
  [
    'the memos of its items, once',
    [task('f', [], { for_each: [1, 2], description: 'memo' })],
    '## f[0]||f[0]||## f[1]||f[1]|',
  ],
  ['one list, if they gave only data', [task('f', [], { for_each: [1, 2], description: 'data' })], '[1,2]'],
  ['an empty list', [task('f', [], { for_each: [] })], '[]'],
  ['what follows a wait', [task('a'), { step_id: 'z', depends_on: ['a'], sleep: 1 }, task('b', ['z'])], 'b'],
  ['what comes before a last wait', [task('a'), { step_id: 'z', depends_on: ['a'], sleep: 1 }], 'a'],
  ['the work in a group', [{ step_id: 'g', steps: [task('a'), task('b', ['a']), review('r', ['b'])] }], 'g/b'],
  [
    'the last round',
    [task('r', [], { description: 'round', repeat: { until: 'output == 1', max: 3 } })],
    'r[1]||[output]|1',
  ],
])('the result of a chain is %s', async (_what, steps, lines) => {
  const { finish } = await team(({ kind, step_id, description, item, inputs }) => {
    if (kind === 'review') return undefined;
    if (description === 'round') return { memo: step_id, output: inputs.length };
    return description === 'data' ? { output: item } : step_id;
  });
  expect(finalResultLines(await finish(steps)).join('|')).toBe(lines);
});

test('the approvals of a fan-out show their items, and share one notification', async () => {
  const { a, world, summon } = await team();
  const steps = [task('ship', [], { for_each: numbers(150).map((id) => ({ id })), action: 'deploy' })];
  await summon(steps, { params: { to: { default: 'prod' } } });
  await world.advance(5_000);
  const approvals = (await world.run(a.client.listApprovals())).toSorted((one, other) => one.index - other.index);
  expect(approvalLines(approvals[3]).join('\n')).toContain(
    'For the item:\n  │ {"id":3}\nWith the params:\n  │ to = "prod"',
  );

  let memory = NO_MEMORY;
  function told(open: typeof approvals) {
    const next = dueNotifications(
      { now: 0, startedAt: 0, rooms: [], missions: [], approvals: open, questions: [] },
      memory,
    );
    memory = { ...next.memory, settled: [...next.memory.settled, ...next.due.map(({ id }) => id)] };
    return next.due;
  }
  expect(told(approvals)).toMatchObject([{ count: 150, text: expect.stringContaining('and for 149 more items') }]);
  const later = { ...approvals[0], id: 'approval_later', asked_at: approvals.at(-1).asked_at + 1 };
  expect(told(approvals.slice(100))).toEqual([]);
  expect(told([later])).toMatchObject([{ approval_id: 'approval_later', count: 1 }]);
});
