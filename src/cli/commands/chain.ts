import { type Command, Option } from 'commander';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Paging } from '../../operations/paging.js';
import type { Chain, Step } from '../../operations/shapes.js';
import { stepIdSchema } from '../../rules/chain/plan.js';
import { CHAIN_STATUSES, type ChainStatus } from '../../rules/chain/records.js';
import { examples, wholeNumber } from '../flags.js';
import { resolveChainId, resolveHistoryId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { readChain, WITHOUT_LARGE_MEMOS } from '../large-chain.js';
import { tellOfPage, withPagingFlags } from '../paging-flags.js';
import { abandonedLines } from '../terminal/abandoned-view.js';
import { chainTable } from '../terminal/chain-table.js';
import { chainLines, headlineOf } from '../terminal/chain-view.js';
import { stepLines } from '../terminal/results-view.js';
import { agentNames, withColour } from '../terminal/status.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { oneLine, timestamp } from '../terminal/text.js';
import { addChainSteering } from './chain-steering.js';
import { addChainSearch } from './search.js';

function stepOf({ chain_id, steps }: Chain, name: string): Step {
  const id = stepIdSchema.safeParse(name).data;
  const step = steps.find(({ step_id }) => step_id === id);
  if (!step) throw new SocietyError('not_found', `${chain_id} has no step "${name}".`);
  return step;
}

interface ShowFlags {
  all?: boolean;
  step?: string;
  maxMemoBytes?: number;
}

async function chainToShow(
  client: SocietyClient,
  id: string,
  isJson: boolean,
  { step, maxMemoBytes }: ShowFlags,
): Promise<Chain> {
  if (maxMemoBytes !== undefined) return client.getChain(id, { maxMemoBytes });
  if (step !== undefined) return readChain(client, id, (chain) => [stepOf(chain, step)]);
  if (!isJson) return client.getChain(id, WITHOUT_LARGE_MEMOS);
  return readChain(client, id, () => {
    tell('The memos add up to more than 500 MiB, so the large ones are left out. --step STEP shows each.');
    return [];
  });
}

export function addChainCommands(program: Command, cli: Invocation): void {
  const withChain = (prefix: string, task: (client: SocietyClient, id: string) => Promise<void>): Promise<void> =>
    cli.withDaemon(async (client) => task(client, await resolveChainId(client, prefix)));

  const chain = program
    .command('chain')
    .description('look at chains, or steer one; the start of an ID will do, and MISSION.N is a cycle')
    .addHelpText('after', examples('chain list', 'chain show 3fa9'));

  withPagingFlags(chain.command('list'), 'id')
    .description('list chains, oldest first')
    .option('--room <room>', 'only those in this room')
    .addOption(new Option('--status <status>', 'only those with this status').choices(CHAIN_STATUSES))
    .addHelpText('after', examples('chain list --status running', 'chain list --text login --order newest --limit 20'))
    .action((filter: Paging<string> & { room?: string; status?: ChainStatus }) =>
      cli.withDaemon(async (client) => {
        const after = filter.after === undefined ? undefined : await resolveChainId(client, filter.after);
        const chains = await client.listChains({ ...filter, after });
        cli.print(chains, chainTable);
        tellOfPage(
          chains.map(({ chain_id }) => chain_id),
          filter,
          'No chains. To start one: society-node summon GOAL',
        );
      }),
    );

  addChainSearch(chain, cli);

  chain
    .command('show <id>')
    .description("draw a chain's graph, with the status of each step and why it waits")
    .option('--all', 'list every step of a large chain')
    .addOption(new Option('--step <step>', 'show one step, with its attempts and result').conflicts('all'))
    .option('--max-memo-bytes <n>', 'leave out larger memos and artifacts', wholeNumber(0, Number.MAX_SAFE_INTEGER))
    .addHelpText('after', examples('chain show 3fa9', 'chain show 3fa9 --step draft'))
    .action((prefix: string, flags: ShowFlags) =>
      withChain(prefix, async (client, id) => {
        const { all = false, step } = flags;
        const [found, nameOf] = await Promise.all([chainToShow(client, id, cli.isJson, flags), agentNames(client)]);
        if (step !== undefined) cli.print(stepOf(found, step), (one) => stepLines(one, nameOf));
        else
          cli.print(
            found,
            () => chainLines({ ...found, steps: found.steps.map((one) => cli.waitingHere(one)) }, nameOf, all),
            (line) => withColour(line, process.stdout),
          );
      }),
    );

  chain
    .command('log <id>')
    .description('list who signed what, in order')
    .addHelpText('after', examples('chain log 3fa9'))
    .action((prefix: string) =>
      cli.withDaemon(async (client) => {
        const id = await resolveHistoryId(client, prefix);
        const [entries, nameOf] = await Promise.all([client.auditLog(id), agentNames(client)]);
        const rows = entries.map(({ seq, time, by, type, step_id = '', detail = '' }) => [
          String(seq),
          timestamp(time),
          nameOf(by),
          type,
          step_id,
          oneLine(detail, 120),
        ]);
        cli.print(entries, () => table(rows, ['SEQ', 'TIME', 'SIGNER', 'WHAT', 'STEP', 'DETAIL']));
      }),
    );

  addChainSteering(chain, cli);

  chain
    .command('cancel <id>')
    .description('cancel a chain, and stop its running steps')
    .option('--reason <text>', 'why, for the record')
    .addHelpText('after', examples('chain cancel 3fa9 --reason "wrong repository"'))
    .action((prefix: string, { reason }: { reason?: string }) =>
      withChain(prefix, async (client, id) =>
        cli.print(await client.cancelChain(id, reason, cli.isJson ? {} : WITHOUT_LARGE_MEMOS), (one) => [
          headlineOf(one),
        ]),
      ),
    );

  chain
    .command('abandon <id>')
    .description('end a chain whose leader is out of reach: for the room as an approver or admin, else for this node')
    .option('--reason <text>', 'why, for the record')
    .addHelpText('after', examples('chain abandon 3fa9 --reason "the laptop was lost"'))
    .action((prefix: string, { reason }: { reason?: string }) =>
      withChain(prefix, async (client, id) => cli.print(await client.abandon(id, reason), abandonedLines)),
    );

  chain
    .command('export <id>')
    .description("print a chain's signed history, as a file that anyone can verify offline")
    .addHelpText('after', examples('chain export 3fa9 > history.json'))
    .action((prefix: string) =>
      withChain(prefix, async (client, id) => {
        // The output is the same with --json, since a file that is redirected from either must pass `verify`.
        process.stdout.write((await client.exportLog(id)).text);
      }),
    );
}
