import type { Command } from 'commander';
import { dashboardLink } from '../../api/dashboard/link.js';
import { LINK_PASS_MS } from '../../api/dashboard/passes.js';
import { examples } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { tell } from '../terminal/streams.js';

export function addDashboardCommand(program: Command, cli: Invocation): void {
  program
    .command('dashboard')
    .description("print the address of the daemon's page for watching and approving")
    .addHelpText('after', examples('dashboard'))
    .action(() =>
      cli.withDaemon(async () => {
        const url = await dashboardLink(cli.home);
        tell(`Open this within ${LINK_PASS_MS / 60_000} minutes. It gives full control of the node:`);
        cli.print({ url }, () => [url]);
      }),
    );
}
