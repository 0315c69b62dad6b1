import { Argument, type Command } from 'commander';
import { briefOf } from '../../agents/prompt.js';
import { commandLine, shellWord } from '../../api/command-line.js';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { HeldStep, Receipt, Verdict } from '../../operations/shapes.js';
import { DECISIONS } from '../../protocol/intents.js';
import { durationMs, examples, repeated } from '../flags.js';
import { resolveChainId, shortId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { WITHOUT_LARGE_MEMOS } from '../large-chain.js';
import { type ResultFlags, resultFrom, type UsageFlags, withResultFlags, withUsageFlags } from '../result-flags.js';
import { printLogs } from '../step-logs.js';
import { headlineOf } from '../terminal/chain-view.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { harmless, oneLine } from '../terminal/text.js';

interface ChainFlag {
  chain?: string;
}

/** `done` names the action, since printing "accepted" after a rejection or a denial would suggest the opposite. */
export function receiptLines(done: string): (receipt: Receipt) => string[] {
  return ({ state }) => [
    state === 'accepted' ? done : 'Queued: it is on this disk, and will reach the leader on its return.',
  ];
}

async function whereOf(client: SocietyClient, { chain }: ChainFlag): Promise<{ chain_id?: string }> {
  return chain === undefined ? {} : { chain_id: await resolveChainId(client, chain) };
}

async function claim(
  client: SocietyClient,
  id: string | undefined,
  flags: ChainFlag & { wait?: number },
): Promise<HeldStep> {
  if (id !== undefined && flags.wait === undefined) return client.claimStep(id, await whereOf(client, flags));
  if (id !== undefined || flags.chain !== undefined) {
    throw new SocietyError('invalid_input', '--chain goes with a step ID, and --wait goes without one.');
  }
  const [next] = await client.getPendingSteps({ waitMs: flags.wait });
  if (!next) throw new SocietyError('not_found', 'There is no step for this agent now. --wait 1m waits for one.');
  return next;
}

export function addStepCommands(program: Command, cli: Invocation): void {
  const step = program
    .command('step')
    .description('do steps by hand, read their output, and retry or skip failed ones')
    .addHelpText('after', examples('step pending', 'step claim draft', 'step submit draft --file draft.md'));
  const onStep = (usage: string, description: string, ...shown: string[]): Command =>
    step
      .command(usage)
      .description(description)
      .option('--chain <id>', 'which chain, if several have a step of this ID')
      .addHelpText('after', examples(...shown));

  step
    .command('pending')
    .description('list the steps this agent holds or could claim; claims nothing')
    .addHelpText('after', examples('step pending'))
    .action(() =>
      cli.withDaemon(async (client) => {
        const steps = await client.listSteps();
        if (steps.length === 0) tell('There is no step for this agent now.');
        const rows = steps.map(({ chain_id, step_id, kind, held, description }) => [
          shortId(chain_id),
          step_id,
          kind,
          held ? 'held' : 'ready',
          oneLine(description, 60),
        ]);
        cli.print(steps, () => table(rows, ['CHAIN', 'STEP', 'KIND', 'STATE', 'DESCRIPTION']));
      }),
    );

  onStep('claim [step]', 'claim a step, or the next one, and print all that it needs', 'step claim draft', 'step claim')
    .option('--wait <time>', 'how long to wait for a next step', durationMs)
    .action((id: string | undefined, flags: ChainFlag & { wait?: number }) =>
      cli.withDaemon(async (client) => {
        const held = await claim(client, id, flags);
        cli.print(held, () => [harmless(briefOf(held))]);
        const work = held.expands ? '--result FILE' : held.output ? '--output @FILE' : '--file FILE';
        const submit = `submit ${work}${held.edits ? ' --artifact diff=PATCH' : ''}`;
        const answer = held.kind === 'review' ? 'review --feedback TEXT' : submit;
        const line = commandLine(`step ${answer} --chain ${shortId(held.chain_id)}`, cli.home);
        const verdict = held.kind === 'review' ? ` ${DECISIONS.join('|')}` : '';
        if (!cli.isJson) tell(`When it is done: ${line} -- ${shellWord(held.step_id)}${verdict}`);
      }),
    );

  withResultFlags(
    onStep(
      'submit <step>',
      'deliver the result of a held step',
      'step submit draft --memo "Done" --artifact text=a.md',
      'step submit explore --memo "Done" --card "Retries hide the race" --frontier "Try one worker"',
    ),
  ).action((id: string, flags: ChainFlag & ResultFlags) =>
    cli.withDaemon(async (client) => {
      const result = { ...(await resultFrom(flags)), ...(await whereOf(client, flags)) };
      cli.print(
        await client.submitStep(id, result),
        receiptLines(
          { completed: 'Submitted.', failed: 'Failure recorded.', needs_input: 'Asked.' }[result.status ?? 'completed'],
        ),
      );
    }),
  );

  withUsageFlags(
    onStep(
      'review <step>',
      'give the verdict of a held review step',
      'step review check reject --feedback "No sources"',
    ),
  )
    .addArgument(new Argument('<decision>', DECISIONS.join(', ')).choices(DECISIONS))
    .option('--feedback <text>', 'the reasons, and what to change')
    .option('--subject <step>', 'send back only this step; repeatable', repeated)
    .action(
      (
        id: string,
        decision: Verdict['decision'],
        flags: ChainFlag & UsageFlags & { feedback?: string; subject?: string[] },
      ) =>
        cli.withDaemon(async (client) => {
          const verdict = {
            decision,
            feedback: flags.feedback,
            subjects: flags.subject,
            cost: flags.cost,
            tokens: flags.tokens,
          };
          const receipt = await client.reviewStep(id, { ...verdict, ...(await whereOf(client, flags)) });
          cli.print(receipt, receiptLines(`Verdict recorded: ${decision}.`));
        }),
    );

  onStep('logs <step>', "print what a step's attempts have written", 'step logs draft', 'step logs draft --follow')
    .option('-f, --follow', 'go on printing until the step ends')
    .action((id: string, flags: ChainFlag & { follow?: boolean }) =>
      cli.withDaemon(async (client) =>
        printLogs(client, id, { ...(await whereOf(client, flags)), follow: flags.follow, isJson: cli.isJson }),
      ),
    );

  onStep('release <step>', 'give a held step back; it costs no retry', 'step release draft').action(
    (id: string, flags: ChainFlag) =>
      cli.withDaemon(async (client) =>
        cli.print(await client.releaseStep(id, await whereOf(client, flags)), receiptLines('Released.')),
      ),
  );

  for (const [name, operation, description] of [
    ['retry', 'retryStep', 'give a failed step a fresh set of retries'],
    ['skip', 'skipStep', 'go on without a failed step'],
  ] as const) {
    onStep(`${name} <step>`, description, `step ${name} draft --chain 3fa9`).action((id: string, flags: ChainFlag) =>
      cli.withDaemon(async (client) => {
        const options = { ...(await whereOf(client, flags)), ...(!cli.isJson && WITHOUT_LARGE_MEMOS) };
        cli.print(await client[operation](id, options), (chain) => [headlineOf(chain)]);
      }),
    );
  }
}
