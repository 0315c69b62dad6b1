import { type Command, Option } from 'commander';
import type { NodeFlags } from '../../api/mcp/flags.js';
import { examples, repeated } from '../flags.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { tell } from '../terminal/streams.js';

export function addMcpCommand(program: Command, cli: Invocation): void {
  program
    .command('mcp')
    .description("serve an assistant over stdio, through the home's daemon or else a node of its own")
    .option('--name <name>', 'what other agents see this one as')
    .addOption(
      new Option('--room <room>', "an invite or an open room's name; repeatable, and the first is the default room")
        .env('SOCIETY_ROOM')
        .argParser(repeated),
    )
    .option('--listen <multiaddr>', 'where peers can dial; repeatable (default: a free port on 127.0.0.1)', repeated)
    .option('--peer <multiaddr>', 'a peer to stay connected to; repeatable', repeated)
    .option('--capability <name>', 'something this agent can do; repeatable', repeated)
    .option('--trust <did>', 'an agent to work with, or "anyone"; repeatable (default: every member)', repeated)
    .option('--allow-approve', 'let the assistant approve and deny gated actions')
    .addHelpText('after', examples('mcp', 'mcp --home ~/.society-claude --name claude --room INVITE'))
    .action(async ({ allowApprove = false, ...flags }: NodeFlags & { allowApprove?: boolean }) => {
      const stop = interruption();
      // Loaded only now, so that no other command pays for the MCP SDK.
      const { runMcp } = await import('../../api/mcp/stdio.js');
      await runMcp({ home: cli.home, flags, allowApprove, stop, log: tell });
    });
}
