import type { Command } from 'commander';
import type { NodeFlags } from '../../api/node-flags.js';
import { examples } from '../flags.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { addNodeFlags, type GivenNodeFlags, roomSourceOf, roomsOf } from '../node-flags.js';
import { tell } from '../terminal/streams.js';

interface McpFlags extends GivenNodeFlags {
  allowApprove?: boolean;
}

export function addMcpCommand(program: Command, cli: Invocation): void {
  const command: Command = program
    .command('mcp')
    .description("serve an assistant over stdio, through the home's daemon or else a node of its own")
    .option('--allow-approve', 'let the assistant approve and deny gated actions, and answer questions')
    .addHelpText('after', examples('mcp', 'mcp --home ~/.society-claude --name claude --room-file invite.txt'))
    .action(async ({ allowApprove = false, roomFile, ...given }: McpFlags) => {
      const flags = { ...given, room: await roomsOf({ ...given, roomFile }, roomSourceOf(command), 'MCP') };
      const stop = interruption();
      // Loaded only now, so that no other command pays for the MCP SDK.
      const { runMcp } = await import('../../api/mcp/stdio.js');
      const homeFlags = async (): Promise<NodeFlags> => (await import('../home-flags.js')).homeFlagsOf(cli.home);
      await runMcp({ home: cli.home, flags, homeFlags, allowApprove, stop, log: tell });
    });
  addNodeFlags(command);
}
