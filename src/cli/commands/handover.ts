import type { Command } from 'commander';
import { examples } from '../flags.js';
import { resolveAgent, resolveHistoryId, shortId } from '../ids.js';
import type { Invocation } from '../invocation.js';

export function addHandoverCommand(program: Command, cli: Invocation): void {
  program
    .command('handover')
    .description('give a chain or mission that this node leads to another member; once it returns, this node can go')
    .argument('<id>', 'a chain or a mission')
    .argument('<agent>', "the successor's DID, or its name")
    .addHelpText('after', examples('handover nightly server'))
    .action((id: string, agent: string) =>
      cli.withDaemon(async (client) => {
        const leadership = await client.handOver(await resolveHistoryId(client, id), await resolveAgent(client, agent));
        cli.print(leadership, () => [`${shortId(leadership.id)} is now led by ${leadership.leader}.`]);
      }),
    );
}
