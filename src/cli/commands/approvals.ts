import type { Command } from 'commander';
import { SocietyError } from '../../errors.js';
import { shortId } from '../chain-id.js';
import { examples } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { askToApprove, canAsk } from '../terminal/approval-view.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { receiptLines } from './step.js';

export function addApprovalCommands(program: Command, cli: Invocation): void {
  program
    .command('approvals')
    .description('list the actions that wait for approval')
    .addHelpText('after', examples('approvals'))
    .action(() =>
      cli.withDaemon(async (client) => {
        const approvals = await client.listApprovals();
        if (approvals.length === 0) tell('Nothing waits for approval.');
        const rows = approvals.map(({ id, action, step_id, chain_id }) => [id, action, step_id, shortId(chain_id)]);
        cli.print(approvals, () => table(rows, ['ID', 'ACTION', 'STEP', 'CHAIN']));
      }),
    );

  program
    .command('approve <id>')
    .description('approve one action; on a terminal, it shows the request and asks first')
    .option('-y, --yes', 'do not ask')
    .addHelpText('after', examples('approve ID'))
    .action((id: string, { yes }: { yes?: boolean }) =>
      cli.withDaemon(async (client) => {
        if (!yes && canAsk()) {
          const approval = (await client.listApprovals()).find((open) => open.id === id);
          if (!approval) throw new SocietyError('not_found', `No open request is ${id}. See: society-node approvals`);
          if (!(await askToApprove(approval)))
            throw new SocietyError('aborted', 'Not approved. The request stays open.');
        }
        cli.print(await client.approve(id), receiptLines);
      }),
    );

  program
    .command('deny <id>')
    .description('deny an action, which skips its step and what depends on it')
    .option('--reason <text>', 'why, for the record')
    .addHelpText('after', examples('deny ID --reason "not before the audit"'))
    .action((id: string, { reason }: { reason?: string }) =>
      cli.withDaemon(async (client) => cli.print(await client.deny(id, reason), receiptLines)),
    );
}
