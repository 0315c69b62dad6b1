import type { Command } from 'commander';
import { dashboardLink } from '../../api/dashboard/link.js';
import { LINK_PASS_MS } from '../../api/dashboard/passes.js';
import type { SocietyClient } from '../../operations/client.js';
import { examples } from '../flags.js';
import { resolveHistoryId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { tell } from '../terminal/streams.js';

const SECTIONS = ['approvals', 'chains', 'missions', 'agents', 'knowledge'];

/** The route that is meant by a section's name, by an address copied from a page, or by a chain or mission. */
async function routeOf(client: SocietyClient, typed: string): Promise<string> {
  const route = /(?:^|#)(\/.*)/.exec(typed)?.[1];
  if (route) return route;
  if (typed === 'inbox') return '/';
  if (SECTIONS.includes(typed)) return `/${typed}`;
  const id = await resolveHistoryId(client, typed);
  return /^mission_\w+$/.test(id) ? `/missions/${id}` : `/chains/${id}`;
}

export function addDashboardCommand(program: Command, cli: Invocation): void {
  program
    .command('dashboard')
    .description("print the address of the daemon's page for watching and approving")
    .argument('[page]', `where it opens: inbox, ${SECTIONS.join(', ')}, a chain or mission, or a page's address`)
    .addHelpText('after', examples('dashboard', 'dashboard chain_3f2a9c1e'))
    .action((page?: string) =>
      cli.withDaemon(async (client) => {
        const url = await dashboardLink(cli.home, page && (await routeOf(client, page)));
        tell(`Open this within ${LINK_PASS_MS / 60_000} minutes. It gives full control of the node:`);
        cli.print({ url }, () => [url]);
      }),
    );
}
