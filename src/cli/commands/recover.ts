import type { Command } from 'commander';
import { SocietyError } from '../../errors.js';
import type { Repair } from '../../node/home-repair.js';
import { examples } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { oneLine } from '../terminal/text.js';
import { orWithoutDaemon } from '../without-daemon.js';

function recoveredLines({ recovered }: { recovered: string[] }): string[] {
  if (recovered.length === 0) return ['No chain or mission was waiting for a member.'];
  return ['These go on without waiting for a member:', ...recovered.map((id) => `  ${id}`)];
}

function repairLines({ fault, lost, set_aside }: Repair): string[] {
  return [
    `The store was damaged: ${fault}. It has been rebuilt from what is whole.`,
    ...(lost.length > 0 ? lost.map((what) => `Lost: ${what}.`) : ['Nothing was lost.']),
    `The damaged files are kept in ${set_aside}.`,
    'Start the node. In a room that has had members it waits for one of them, unless you then run this again.',
  ].map((line) => oneLine(line));
}

async function repairStopped(cli: Invocation): Promise<void> {
  const { recoverHome } = await import('../../node/home-repair.js');
  const repair = await recoverHome(cli.home);
  if (repair) return cli.print(repair, repairLines);
  const remedy = 'To let a restored node go on without its members, start it and run this again.';
  throw new SocietyError('no_daemon', `No daemon is running in ${cli.home}, and its store is not damaged. ${remedy}`);
}

export function addRecoverCommand(program: Command, cli: Invocation): void {
  program
    .command('recover')
    .description('go on after a restore or with a damaged store, giving up what only members or a backup could return')
    .requiredOption('--alone', 'accept that later work may be lost, and that its steps may run again')
    .option('--room <room>', 'on a running daemon, only this room (default: every joined room)')
    .addHelpText('after', examples('recover --alone', 'recover --alone --room lab'))
    .action(({ room }: { room?: string }) =>
      orWithoutDaemon(
        cli.withDaemon(async (client) => cli.print(await client.recover({ alone: true, room }), recoveredLines)),
        async () => {
          if (room === undefined) return repairStopped(cli);
          throw new SocietyError('invalid_input', '--room needs a running daemon. A store is rebuilt as a whole.');
        },
      ),
    );
}
