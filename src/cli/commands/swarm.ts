import type { Command } from 'commander';
import { tellDefaultRoom } from '../default-room.js';
import { examples } from '../flags.js';
import { resolveAgent } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { agentNames } from '../terminal/status.js';
import { reputationLines, swarmLines } from '../terminal/swarm-view.js';

export function addSwarmCommands(program: Command, cli: Invocation): void {
  program
    .command('swarm')
    .description("show a room's agents, with their health, roles, load and reputation")
    .option('--room <room>', "(default: the daemon's default room)")
    .addHelpText('after', examples('swarm'))
    .action(({ room }: { room?: string }) =>
      cli.withDaemon(async (client) => {
        await tellDefaultRoom(client, room);
        cli.print(await client.getSwarmStatus(room), swarmLines);
      }),
    );

  program
    .command('reputation [agent]')
    .description('explain the reputation of this node, or of an agent given by name or DID')
    .option('--all', 'list all the evidence, and not only the latest')
    .addHelpText('after', examples('reputation', 'reputation bob --all'))
    .action((agent: string | undefined, { all = false }: { all?: boolean }) =>
      cli.withDaemon(async (client) => {
        const did = agent === undefined ? undefined : await resolveAgent(client, agent);
        const [reputation, nameOf] = await Promise.all([client.getReputation(did), agentNames(client)]);
        cli.print(reputation, () => reputationLines(reputation, nameOf, all));
      }),
    );
}
