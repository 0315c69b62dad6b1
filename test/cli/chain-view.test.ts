import { expect, test } from 'vitest';
import { chainLines } from '../../src/cli/terminal/chain-view.js';
import type { Chain, Step } from '../../src/operations/shapes.js';

function step(step_id: string, depends_on: string[], fields: Partial<Step> = {}): Step {
  return {
    step_id,
    depends_on,
    kind: 'task',
    description: 'd',
    status: 'pending',
    attempts: 0,
    history: [],
    ...fields,
  };
}

function draw(steps: Step[]): string[] {
  const chain: Chain = {
    chain_id: 'chain_1',
    room_id: 'room_1',
    goal: 'g',
    status: 'running',
    leader: 'ada',
    created_at: 0,
    progress: { done: 0, total: steps.length },
    allow_self_review: false,
    on_max_retries: 'abort',
    steps,
  };
  return chainLines(chain, (did) => did ?? '', false).slice(3);
}

test('a small chain is drawn as a graph, whatever order its steps came in', () => {
  expect(
    draw([
      step('join', ['a', 'b', '検査']),
      step('scope', [], { status: 'completed' }),
      step('a', ['scope'], { status: 'executing', assigned_to: 'bob' }),
      step('b', ['scope']),
      step('検査', ['scope'], { waiting: { reason: 'no_eligible_agent', detail: 'Needs a GPU.' } }),
    ]),
  ).toEqual([
    '✓      scope  completed',
    '├─●    a      executing  bob',
    '├─│─○  b      pending',
    '○ │ │  検査   pending',
    '○─┴─╯  join   pending',
    '',
    '検査: Needs a GPU.',
  ]);
});

test('the longest chain fits on a screen, and its failure is named', () => {
  const steps = Array.from({ length: 25_000 }, (_, at) => step(`s${at}`, at > 0 ? [`s${at - 1}`] : [])).reverse();
  Object.assign(steps[12_000] as Step, { status: 'failed', reason: 'out of disk' });
  const lines = draw(steps);
  expect(lines.length).toBeLessThan(30);
  expect(lines.filter((line) => line.startsWith('✗'))).toEqual([expect.stringContaining('1 failed')]);
  expect(lines).toContain('s12999: out of disk');
});
