/** `chain checkout`. */
import type { Command } from 'commander';
import type { OutputOf } from '../../operations/table.js';
import { examples } from '../flags.js';
import { resolveChainId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { tellWarnings } from '../progress/report.js';

export const landedLine = ({ branch, commit, path }: OutputOf<'checkoutChain'>): string =>
  `The work is on the branch ${branch} of ${path}, at ${commit.slice(0, 12)}.`;

export function addCheckoutCommand(chain: Command, cli: Invocation): void {
  chain
    .command('checkout <id>')
    .description("put a chain's accepted commits on a branch of the daemon's --repo; no working file changes")
    .requiredOption('--branch <branch>', 'the branch to make')
    .option('--step <step>', 'take only the work up to the end of this step')
    .option('--force', 'move the branch if it exists')
    .addHelpText('after', examples('chain checkout 3fa9 --branch feature'))
    .action((typed: string, flags: { branch: string; step?: string; force?: boolean }) =>
      cli.withDaemon(async (client) => {
        const landed = await client.checkoutChain(await resolveChainId(client, typed), flags);
        tellWarnings(landed.warnings);
        cli.print(landed, () => [landedLine(landed)]);
      }),
    );
}
