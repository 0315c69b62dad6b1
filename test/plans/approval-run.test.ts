import { expect, test } from 'vitest';
import { approvalNeeded } from '../../src/cli/notify/notification.js';
import { approvalLines } from '../../src/cli/terminal/approval-view.js';
import { stepOf, task, team } from './support.js';

test('an approval names the command that would run', async () => {
  const { a, summon, when, run, world } = await team();
  const id = await summon([task('ship', [], { action: 'deploy', run: 'push' })]);
  await when(id, (chain) => stepOf(chain, 'ship').waiting?.reason === 'approval');
  await world.advance(100);
  const [approval] = await run(a.client.listApprovals());
  expect(approval.run).toBe('push');
  expect(approvalLines(approval)).toContain('It runs the command "push".');
  expect(approvalNeeded(approval, undefined)).toMatchObject({
    run: 'push',
    text: expect.stringContaining('in step "ship" with the command "push".'),
  });
});
