/** `mission run` and `mission update`. */
import type { Command } from 'commander';
import { commandLine } from '../../api/command-line.js';
import type { Params } from '../../values/params.js';
import { examples } from '../flags.js';
import { resolveMissionId, shortId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { type UpdateFlags, withUpdateFlags } from '../mission/flags.js';
import { argsFrom, type ParamFlags, paramOption } from '../plan/params.js';
import { tellWarnings } from '../progress/report.js';
import { missionLines } from '../terminal/mission-view.js';
import { agentNames } from '../terminal/status.js';
import { tell } from '../terminal/streams.js';

function run(cli: Invocation, typed: string, { param, key }: ParamFlags & { key?: string }): Promise<void> {
  return cli.withDaemon(async (client) => {
    const id = await resolveMissionId(client, typed);
    const { params } = await client.getMission(id, { lastCycles: 0 });
    const args = param && (await argsFrom(params as Params | undefined, param));
    const asked = await client.runMission(id, { args, key });
    const { cycle, chain_id, repeated, waiting } = asked;
    if (chain_id === undefined) tell(`Queued with the key ${asked.key}, until the leader is back.`);
    else {
      const what = repeated ? `This key had asked for cycle ${cycle} already.` : `Asked for cycle ${cycle}.`;
      tell(`${what} ${waiting?.detail ?? `To look: ${commandLine(`chain show ${shortId(chain_id)}`, cli.home)}`}`);
    }
    cli.print(asked, () => (chain_id === undefined ? [] : [chain_id]));
  });
}

function update(cli: Invocation, typed: string, flags: UpdateFlags): Promise<void> {
  return cli.withDaemon(async (client) => {
    const id = await resolveMissionId(client, typed);
    const before = await client.getMission(id, { lastCycles: 0 });
    // Loaded late, with the YAML parser, which other commands do without.
    const { missionUpdate } = await import('../mission/changes.js');
    const { changes, fixed } = await missionUpdate(before, flags);
    const updated = await client.updateMission(id, changes);
    tellWarnings(updated.warnings);
    if (fixed.length > 0) tell(`Left as they were, since only a new mission takes them: ${fixed.join(', ')}.`);
    const nameOf = await agentNames(client);
    cli.print(updated, (one) => missionLines(cli.waitingHere(one), nameOf, false));
  });
}

export function addMissionSteering(mission: Command, cli: Invocation): void {
  mission
    .command('run <mission>')
    .description("ask for a cycle now, or after those that run or wait, and print its chain's ID")
    .addOption(paramOption())
    .option('--key <key>', 'a second run with the same key starts nothing')
    .addHelpText('after', examples('mission run flaky', 'mission run release --param tag=v1.4 --key v1.4'))
    .action((typed: string, flags: ParamFlags) => run(cli, typed, flags));

  withUpdateFlags(mission.command('update <mission>'))
    .description('change the terms that are given: a goal or plan from the next cycle, and the rest at once')
    .addHelpText(
      'after',
      examples('mission update flaky --cadence 2h --max-cost 50', 'mission update flaky --file mission.yaml'),
    )
    .action((typed: string, flags: UpdateFlags) => update(cli, typed, flags));
}
