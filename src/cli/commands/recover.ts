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
  if (!set_aside) return [`The store is gone: ${fault}. The next start makes a new one, and keeps the key.`];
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
  cli.print({ recovered: [], at_next_start: true }, () => [
    'The store is not damaged. If it was restored or copied, its next start goes on without waiting for members.',
  ]);
}

export function addRecoverCommand(program: Command, cli: Invocation): void {
  program
    .command('recover')
    .description('go on after a restore or with a damaged store, giving up what only members or a backup could return')
    .option('--alone', 'required: accept that later work may be lost, and that its steps may run again')
    .option('--room <room>', 'on a running daemon, only this room (default: every joined room)')
    .addHelpText('after', examples('recover --alone', 'recover --alone --room lab'))
    .action(({ alone, room }: { alone?: boolean; room?: string }) => {
      if (!alone)
        throw new SocietyError(
          'invalid_input',
          'A node recovers by itself once it meets a member. To go on without one, giving up later work, add --alone.',
        );
      return orWithoutDaemon(
        cli.withDaemon(async (client) => cli.print(await client.recover({ alone: true, room }), recoveredLines)),
        async () => {
          if (room === undefined) return repairStopped(cli);
          throw new SocietyError('invalid_input', '--room needs a running daemon. Start one, or leave --room out.');
        },
      );
    });
}
