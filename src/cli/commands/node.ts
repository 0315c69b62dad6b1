import type { Command } from 'commander';
import { shortDid } from '../../identity/did.js';
import type { NodeStatus } from '../../operations/status.js';
import { STUCK_SHOWN, stuckLine } from '../../operations/upkeep.js';
import { counted } from '../../protocol/counted.js';
import { ALL_TEMPLATES } from '../../research/templates.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import { planStepsSchema } from '../../rules/chain/plan.js';
import { reputationText } from '../../views/confidence-text.js';
import { examples } from '../flags.js';
import { shortId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { listed, oneLine, withLocalTimes } from '../terminal/text.js';

export function statusRows({
  name,
  did,
  addresses,
  rooms,
  capabilities,
  concurrency,
  problems,
}: NodeStatus): string[][] {
  return [
    ['Name', name],
    ['DID', did],
    ...listed('Addresses', addresses),
    ...listed(
      'Rooms',
      rooms.map(
        (room) => `${room.name} (${room.kind}${room.default ? ', default' : ''}, ${counted(room.peers, 'peer')})`,
      ),
    ),
    ...listed('Capabilities', capabilities.length > 0 ? [capabilities.join(', ')] : []),
    ['Worker', concurrency > 0 ? `runs ${counted(concurrency, 'step')} at a time` : 'none: takes no steps unprompted'],
    ...listed('Problems', problems),
  ];
}

const LEADERS_SHOWN = 10;

function leaderLines({ did, leaders }: NodeStatus): string[] {
  const lines = leaders.map(({ id, leader, voters, majority }) => {
    const who = leader === did ? 'this node' : shortDid(leader);
    const reach =
      voters.length > 1
        ? `; ${majority ? 'a' : 'no'} majority of its ${voters.length} voters is in reach`
        : majority
          ? ''
          : ', who is away';
    return `${shortId(id)} is led by ${who}${reach}`;
  });
  return lines.length > LEADERS_SHOWN
    ? [...lines.slice(0, LEADERS_SHOWN), `and ${lines.length - LEADERS_SHOWN} more: see --json`]
    : lines;
}

function stuckLines({ stuck }: NodeStatus): string[] {
  const lines = stuck.slice(0, STUCK_SHOWN).map((work) => oneLine(withLocalTimes(stuckLine(work, shortId(work.id)))));
  return stuck.length > STUCK_SHOWN ? [...lines, `and ${stuck.length - STUCK_SHOWN} more: see --json`] : lines;
}

function statusLines(status: NodeStatus): string[] {
  const { active_chains, holding, queued } = status;
  return table([
    ...statusRows(status),
    ['Chains', `${active_chains} active`],
    ...listed('Leaders', leaderLines(status)),
    ...listed(
      'Holding',
      holding.map(({ chain_id, step_id }) => `${step_id} of ${shortId(chain_id)}`),
    ),
    ...listed('Queued', queued > 0 ? [`${counted(queued, 'act')} for an absent leader`] : []),
    ...listed('Stuck', stuckLines(status)),
    ...listed('Draining', status.draining ? ['takes no new steps'] : []),
  ]);
}

export function addNodeCommands(program: Command, cli: Invocation): void {
  program
    .command('id')
    .description("print this home's DID, making its key if there is none; needs no daemon")
    .addHelpText('after', examples('id --home ./reviewer'))
    .action(async () => {
      const { loadIdentity } = await import('../../node/adapters/home.js');
      const { did } = loadIdentity(cli.home);
      cli.print({ did }, () => [did]);
    });

  program
    .command('status')
    .description("show the daemon's identity, rooms, held steps, stuck work and problems")
    .addHelpText('after', examples('status --json'))
    .action(() =>
      cli.withDaemon(async (client) =>
        cli.print(await client.getStatus(), (status) => statusLines(status).map((line) => cli.withHome(line))),
      ),
    );

  program
    .command('peers')
    .description("list the other live members of this node's rooms")
    .option('--room <room>', 'only those in this room')
    .addHelpText('after', examples('peers --room lab'))
    .action(({ room }: { room?: string }) =>
      cli.withDaemon(async (client) => {
        const peers = await client.getPeers(room);
        if (peers.length === 0)
          tell(cli.withHome('No other member is live. To bring one in: society-node room invite'));
        const rows = peers.map(({ name, did, version, holding, concurrency, reputation, capabilities }) => [
          name,
          did,
          version ?? 'too old',
          `${holding}/${concurrency}`,
          reputationText(reputation),
          capabilities.join(', '),
        ]);
        cli.print(peers, () => table(rows, ['NAME', 'DID', 'VERSION', 'STEPS', 'REPUTATION', 'CAPABILITIES']));
      }),
    );

  program
    .command('templates')
    .description('list the built-in plans; needs no daemon')
    .addHelpText('after', examples('templates', 'templates --json'))
    .action(() => {
      const templates = ALL_TEMPLATES.map(({ name, description, steps }) => ({
        name,
        description,
        steps: checkPlan(planStepsSchema.parse(steps)),
      }));
      const rows = templates.map(({ name, steps, description }) => [name, String(steps.length), description]);
      cli.print(templates, () => table(rows, ['NAME', 'STEPS', 'DESCRIPTION']));
    });
}
