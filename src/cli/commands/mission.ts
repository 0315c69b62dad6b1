import { type Command, Option } from 'commander';
import { commandLine } from '../../api/command-line.js';
import { findEndpoint } from '../../api/home-files.js';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Cycle, MissionInfo } from '../../operations/missions.js';
import type { Paging } from '../../operations/paging.js';
import { parseInput } from '../../operations/parse.js';
import { OPERATIONS } from '../../operations/table.js';
import { CYCLE_STATUSES, MISSION_STATUSES, type MissionStatus } from '../../rules/mission/records.js';
import { nameAmong } from '../default-room.js';
import { examples, folder } from '../flags.js';
import { resolveMissionId, shortId } from '../ids.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import {
  type MissionFlags,
  type WindowFlags,
  withMissionFlags,
  withResearchFlags,
  withWindowFlags,
} from '../mission/flags.js';
import { positiveNumber, tellOfPage, withPagingFlags } from '../paging-flags.js';
import { followMission } from '../progress/follow-mission.js';
import { tellWarnings } from '../progress/report.js';
import { folderOfOutput } from '../research/links-from.js';
import { abandonedLines } from '../terminal/abandoned-view.js';
import { checkpointLines, checkpointTable } from '../terminal/checkpoint-view.js';
import { cycleTable } from '../terminal/cycle-view.js';
import { describeWindow, missionLines, missionTable, standingLines } from '../terminal/mission-view.js';
import { agentNames } from '../terminal/status.js';
import { tell } from '../terminal/streams.js';
import { documentLines } from '../terminal/text.js';
import { addMissionSteering } from './mission-steering.js';
import { addMissionSearch } from './search.js';

async function create(
  cli: Invocation,
  goal: string | undefined,
  flags: MissionFlags & { wait?: boolean },
): Promise<void> {
  // Loaded late, with the YAML parser, which other commands do without.
  const [{ missionSpec }, { checkpointFrom }] = await Promise.all([
    import('../mission/spec.js'),
    import('../mission/from.js'),
  ]);
  const spec = await missionSpec(goal, flags);
  await cli.withDaemon(async (client) => {
    const from = flags.from === undefined ? spec.from : await checkpointFrom(client, flags.from);
    const created = await client.createMission({ ...spec, from });
    const showLine = commandLine(`mission show ${shortId(created.id)}`, cli.home);
    tellWarnings(created.warnings);
    tell(`Created in the room "${nameAmong(await client.listRooms(), created.room)}". To look: ${showLine}`);
    if (!flags.wait) return cli.print(created, ({ id }) => [id]);

    const interrupted = interruption();
    const ended = await followMission(client, created.id, interrupted).catch((error: unknown) => {
      throw interrupted.aborted
        ? new SocietyError('aborted', `Stopped waiting. The mission goes on: ${showLine}`)
        : error;
    });
    const nameOf = await agentNames(client);
    cli.hasFailed = ended.status === 'failed';
    cli.print(ended, () => missionLines(ended, nameOf, false));
  });
}

async function changeWindow(
  client: SocietyClient,
  id: string,
  { clear, ...flags }: WindowFlags & { clear?: boolean },
): Promise<MissionInfo> {
  if (clear) return client.setMissionTimeWindow(id, null);
  const mission = await client.getMission(id);
  if (Object.keys(flags).length === 0) return mission;
  const { windowWith } = await import('../mission/spec.js');
  const written = windowWith(mission.window, flags);
  if (!written) throw new SocietyError('invalid_input', '--time-zone needs a window. Give --days or --hours as well.');
  return client.setMissionTimeWindow(
    id,
    parseInput(OPERATIONS.setMissionTimeWindow.input, { id, window: written }).window,
  );
}

export function addMissionCommands(program: Command, cli: Invocation): void {
  const withMission = (typed: string, task: (client: SocietyClient, id: string) => Promise<void>): Promise<void> =>
    cli.withDaemon(async (client) => task(client, await resolveMissionId(client, typed)));

  const mission = program
    .command('mission')
    .description('run a plan in cycles, for days or weeks; a name or the start of an ID will do')
    .addHelpText(
      'after',
      examples('mission create "Track flaky tests" --name flaky --cadence 6h', 'mission show flaky'),
    );
  const subcommand = (usage: string, description: string, ...shown: string[]): Command =>
    mission
      .command(usage)
      .description(description)
      .addHelpText('after', examples(...shown.map((one) => `mission ${one}`)));

  const creating = withMissionFlags(
    subcommand(
      'create [goal]',
      "start a mission, led by this home's daemon, and print its ID",
      'create "Track flaky tests" --name flaky --cadence 6h --days mon-fri --hours 08:00-18:00 --max-cost 20',
      'create --file mission.yaml --wait',
      'create "Follow work on sparse attention" --template research_monitor --source arxiv --cadence 1d',
    ),
  )
    .option('--wait', 'show progress until the mission ends, then print what it learnt')
    .action((goal: string | undefined, flags: MissionFlags) => create(cli, goal, flags));
  withResearchFlags(creating);

  withPagingFlags(subcommand('list', 'list missions, oldest first', 'list --status paused'), 'id')
    .option('--room <room>', 'only those in this room')
    .addOption(new Option('--status <status>', 'only those with this status').choices(MISSION_STATUSES))
    .action((filter: Paging<string> & { room?: string; status?: MissionStatus }) =>
      cli.withDaemon(async (client) => {
        const after = filter.after === undefined ? undefined : await resolveMissionId(client, filter.after);
        const missions = await client.listMissions({ ...filter, after });
        cli.print(missions, missionTable);
        tellOfPage(
          missions.map(({ id }) => id),
          filter,
          'No missions. To start one: society-node mission create GOAL',
        );
      }),
    );

  addMissionSearch(mission, cli);

  subcommand('show <mission>', 'show its terms, spending, cycles, what it has learnt and why it waits', 'show flaky')
    .option('--all', 'list every cycle, and not only the latest')
    .action((typed: string, { all = false }: { all?: boolean }) =>
      withMission(typed, async (client, id) => {
        const [found, nameOf] = await Promise.all([client.getMission(id), agentNames(client)]);
        cli.print(found, () => missionLines(cli.waitingHere(found), nameOf, all));
      }),
    );

  withPagingFlags(
    subcommand('cycles <mission>', 'list its cycles, oldest first', 'cycles flaky --order newest --limit 20'),
    'cycle',
  )
    .addOption(new Option('--status <status>', 'only those with this status').choices(CYCLE_STATUSES))
    .action((typed: string, filter: Paging<number> & { status?: Cycle['status'] }) =>
      withMission(typed, async (client, id) => {
        const cycles = await client.listCycles(id, filter);
        cli.print(cycles, cycleTable);
        tellOfPage(
          cycles.map(({ cycle }) => cycle),
          filter,
          'No cycle has started yet.',
        );
      }),
    );

  addMissionSteering(mission, cli);

  for (const [name, operation, description] of [
    ['pause', 'pauseMission', 'start no more steps or cycles; running steps finish'],
    ['resume', 'resumeMission', 'undo a pause'],
  ] as const) {
    subcommand(`${name} <mission>`, description, `${name} flaky`).action((typed: string) =>
      withMission(typed, async (client, id) => cli.print(await client[operation](id), standingLines)),
    );
  }

  subcommand('complete <mission>', 'end it now, cancelling its running cycle', 'complete flaky --reason "fixed"')
    .option('--reason <text>', 'why, for the record')
    .action((typed: string, { reason }: { reason?: string }) =>
      withMission(typed, async (client, id) => cli.print(await client.completeMission(id, reason), standingLines)),
    );

  subcommand(
    'abandon <mission>',
    'end one whose leader is out of reach: for the room as an approver or admin, else for this node',
    'abandon flaky --reason "the laptop was lost"',
  )
    .option('--reason <text>', 'why, for the record')
    .action((typed: string, { reason }: { reason?: string }) =>
      withMission(typed, async (client, id) => cli.print(await client.abandon(id, reason), abandonedLines)),
    );

  withWindowFlags(
    subcommand(
      'window <mission>',
      'show when it works, or change the parts that are given',
      'window flaky --days mon-fri --hours 08:00-18:00',
      'window flaky --clear',
    ),
  )
    .addOption(
      new Option('--clear', 'let it work at any time').conflicts(['days', 'hours', 'timeZone', 'startAt', 'endAt']),
    )
    .action((typed: string, flags: WindowFlags) =>
      withMission(typed, async (client, id) =>
        cli.print(await changeWindow(client, id, flags), (one) => [
          `Works ${describeWindow(one.window)}.`,
          ...standingLines(one),
        ]),
      ),
    );

  withPagingFlags(
    subcommand(
      'checkpoints <mission>',
      'list what it had learnt after each cycle',
      'checkpoints flaky',
      'checkpoints flaky --cycle 3 --json > from.json',
    ),
    'cycle',
  )
    .addOption(
      new Option('--cycle <n>', "show that cycle's in full")
        .argParser(positiveNumber)
        .conflicts(['text', 'order', 'limit', 'after']),
    )
    .action((typed: string, { cycle, ...filter }: Paging<number> & { cycle?: number }) =>
      withMission(typed, async (client, id) => {
        if (cycle !== undefined) {
          const { findCheckpoint } = await import('../mission/from.js');
          return cli.print(await findCheckpoint(client, id, cycle), checkpointLines);
        }
        const checkpoints = await client.listCheckpoints(id, filter);
        cli.print(checkpoints, checkpointTable);
        tellOfPage(
          checkpoints.map((one) => one.cycle),
          filter,
          'No checkpoints yet. One is saved as each cycle ends.',
        );
      }),
    );

  subcommand(
    'report <mission>',
    'print its answer, verdicts, findings and references as Markdown',
    'report attention > report.md',
    'report attention --cycle 3 --bibtex > refs.bib',
  )
    .option('--cycle <n>', 'as of that cycle (default: the latest)', positiveNumber)
    .option('--bibtex', 'print only the references, as BibTeX')
    .option('--files <folder>', "where the cited documents are, for the links (default: the daemon's --files)", folder)
    .action((typed: string, { cycle, bibtex, files }: { cycle?: number; bibtex?: boolean; files?: string }) =>
      withMission(typed, async (client, id) => {
        const { missionReport } = await import('../../research/report/report.js');
        const documents = files ?? (await findEndpoint(cli.home))?.documents;
        const report = await missionReport(client, id, { cycle, files: documents, linksFrom: folderOfOutput() });
        if (!bibtex) return cli.print(report, ({ markdown }) => documentLines(markdown));
        if (report.bibtex.trim() === '') tell('No references yet.');
        cli.print({ bibtex: report.bibtex }, (only) => documentLines(only.bibtex));
      }),
    );

  subcommand(
    'export <mission>',
    'print its signed history, as a file that anyone can verify offline',
    'export flaky > history.json',
  ).action((typed: string) =>
    withMission(typed, async (client, id) => {
      process.stdout.write((await client.exportLog(id)).text);
    }),
  );
}
