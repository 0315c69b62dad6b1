/** `chain signal` and `chain rerun`. */

import type { Command } from 'commander';
import { commandLine } from '../../api/command-line.js';
import { counted } from '../../protocol/counted.js';
import type { Budget } from '../../rules/budget/records.js';
import type { Params } from '../../values/params.js';
import { addBudgetFlags, withBudget } from '../budget-flags.js';
import { examples } from '../flags.js';
import { resolveChainId, shortId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { jsonFrom } from '../json-flag.js';
import { argsFrom, type ParamFlags, paramOption } from '../plan/params.js';
import { tellWarnings } from '../progress/report.js';
import { tell } from '../terminal/streams.js';
import { addCheckoutCommand } from './checkout.js';

async function signal(cli: Invocation, typed: string, name: string, flags: { data?: string; key?: string }) {
  const data = flags.data === undefined ? undefined : await jsonFrom('--data', flags.data);
  await cli.withDaemon(async (client) => {
    const id = await resolveChainId(client, typed);
    cli.print(await client.signalChain(id, name, data, { key: flags.key }), ({ state }) => [
      state === 'queued' ? `Queued "${name}", until the leader is back.` : `Sent "${name}" to ${shortId(id)}.`,
    ]);
  });
}

function rerun(
  cli: Invocation,
  typed: string,
  { from, param, ...limits }: ParamFlags & Budget & { from?: string },
): Promise<void> {
  return cli.withDaemon(async (client) => {
    const id = await resolveChainId(client, typed);
    const params = param && (await client.getChain(id, { maxMemoBytes: 0 })).params;
    const args = param && (await argsFrom(params as Params | undefined, param));
    const chain = await client.rerunChain(id, withBudget({ from, args }, limits));
    tellWarnings(chain.warnings);
    const kept = counted(chain.steps.filter((step) => step.kept).length, 'result');
    const showLine = commandLine(`chain show ${shortId(chain.chain_id)}`, cli.home);
    tell(`Running ${shortId(id)} again, with ${kept} kept so far. To look: ${showLine}`);
    cli.print(chain, ({ chain_id }) => [chain_id]);
  });
}

export function addChainSteering(chain: Command, cli: Invocation): void {
  addCheckoutCommand(chain, cli);
  chain
    .command('signal <id> <name>')
    .description('send the signal that a step waits for; a mission stands for its running cycle')
    .option('--data <json>', "the step's output: JSON, or @FILE with JSON or YAML, or @- for stdin")
    .option('--key <key>', 'a second signal with the same name and key does nothing')
    .addHelpText('after', examples('chain signal 3fa9 ci_passed', 'chain signal release ci_passed --data @report.json'))
    .action((typed: string, name: string, flags: { data?: string; key?: string }) => signal(cli, typed, name, flags));

  addBudgetFlags(chain.command('rerun <id>'))
    .description('start a new chain that keeps the completed results of one that has ended, and print its ID')
    .option('--from <step>', 'do this step again too, and all that follows it')
    .addOption(paramOption())
    .addHelpText('after', examples('chain rerun 3fa9', 'chain rerun 3fa9 --from build --param target=staging'))
    .action((typed: string, flags: ParamFlags) => rerun(cli, typed, flags));
}
