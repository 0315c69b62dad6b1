import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { type Command, Option } from 'commander';
import { findEndpoint } from '../../api/home-files.js';
import { formatDuration } from '../../duration.js';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import { DEFAULT_PRUNE_AGE_MS, type PruneReport } from '../../operations/pruning.js';
import { counted } from '../../protocol/counted.js';
import { formatBytes } from '../../protocol/limits.js';
import { age, examples } from '../flags.js';
import { resolveHistoryId, shortId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { oldRunFolders } from '../run/run-folder.js';
import { shouldConfirm } from '../terminal/approval-view.js';
import { tell } from '../terminal/streams.js';

const SPARED_SHOWN = 10;

const NOTHING = { removed: [], compacted: [], spared: [], commits: 0, blobs: 0, bytes: 0 };

type Report = PruneReport & { runs: string[] };

interface PruneFlags {
  id?: string;
  olderThan: number;
  room?: string;
  dryRun?: boolean;
  yes?: boolean;
}

function reportLines(report: Report, { id, olderThan }: PruneFlags): string[] {
  const { dryRun, removed, compacted, spared, commits, blobs, bytes, runs } = report;
  const missions = removed.filter(({ id }) => id.startsWith('mission_')).length;
  const cycles = compacted.reduce((sum, one) => sum + one.cycles, 0);
  const agents = compacted.filter(({ id }) => id.startsWith('agent_')).length;
  const logs = new Intl.ListFormat('en-GB').format([
    ...(removed.length > 0 ? [counted(removed.length - missions, 'chain'), counted(missions, 'mission')] : []),
    ...(cycles > 0 ? [counted(cycles, 'old cycle')] : []),
    ...(agents > 0 ? [`the old commits of ${counted(agents, 'agent')}`] : []),
  ]);
  const bulk = `${counted(commits, 'commit')}, ${counted(blobs, 'blob')}, ${formatBytes(Math.max(0, bytes))}`;
  const verb = dryRun ? 'Would remove' : 'Removed';
  const gone = [
    ...(removed.length + commits + blobs > 0 ? [`${verb} ${logs || 'what nothing names'}: ${bulk}.`] : []),
    ...(runs.length > 0 ? [`${verb} what was kept of ${counted(runs.length, 'run')}.`] : []),
  ];
  return [
    ...(gone.length > 0
      ? gone
      : [`Nothing to remove${id ? '' : ` that ended at least ${formatDuration(olderThan)} ago`}.`]),
    ...spared.slice(0, SPARED_SHOWN).map(({ id, reason }) => `Spared ${shortId(id)}: ${reason}.`),
    ...(spared.length > SPARED_SHOWN ? [`Spared ${spared.length - SPARED_SHOWN} more. --json lists them.`] : []),
  ];
}

async function confirm(lines: string[]): Promise<void> {
  process.stderr.write(`${lines.join('\n')}\n`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  const answer = await Promise.race([
    terminal.question('This cannot be undone. Prune? [y/N] ').catch(() => ''),
    closed,
  ]);
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new SocietyError('aborted', 'Nothing was removed.');
}

/** With no client, only the folders of runs are removed. */
async function sweep(cli: Invocation, client: SocietyClient | undefined, flags: PruneFlags): Promise<void> {
  const { olderThan, room, dryRun = false, yes } = flags;
  const id = client && flags.id !== undefined ? await resolveHistoryId(client, flags.id) : undefined;
  const pass = async (olderThanMs: number, dryRun: boolean): Promise<Report> => ({
    ...((await client?.prune({ id, olderThanMs, room, dryRun })) ?? { ...NOTHING, dryRun }),
    runs: (room ?? id) === undefined ? await oldRunFolders(cli.home, olderThanMs) : [],
  });
  let olderThanMs = olderThan;
  if (!dryRun && shouldConfirm(yes)) {
    const askedAt = performance.now();
    const preview = await pass(olderThanMs, true);
    if (preview.commits + preview.blobs + preview.runs.length > 0) await confirm(reportLines(preview, flags));
    // Anything that became old enough while the question was open was not agreed to, so it is kept.
    olderThanMs += Math.floor(performance.now() - askedAt);
  }
  const report = await pass(olderThanMs, dryRun);
  if (!dryRun) for (const folder of report.runs) await rm(folder, { recursive: true });
  cli.print(report, () => reportLines(report, flags));
}

/** Whoever uses only `run` has no daemon, and should not have to start one to tidy up. */
async function prune(cli: Invocation, flags: PruneFlags): Promise<void> {
  const hasOnlyRuns =
    (flags.room ?? flags.id) === undefined && existsSync(join(cli.home, 'runs')) && !(await findEndpoint(cli.home));
  if (!hasOnlyRuns) return cli.withDaemon((client) => sweep(cli, client, flags));
  tell('No daemon is running here, so only the folders that "run" keeps are looked at.');
  return sweep(cli, undefined, flags);
}

export function addPruneCommand(program: Command, cli: Invocation): void {
  program
    .command('prune')
    .description('remove finished chains, missions, old cycles and runs from this home; cards and outcomes stay')
    .argument('[id]', 'only this chain or mission, however recent unless --older-than is given')
    .addOption(
      new Option('--older-than <duration>', 'how long ago they must have ended')
        .argParser(age)
        .default(DEFAULT_PRUNE_AGE_MS, formatDuration(DEFAULT_PRUNE_AGE_MS)),
    )
    .option('--room <room>', 'only in this room (default: every joined room)')
    .option('--dry-run', 'say what would be removed, and remove nothing')
    .option('-y, --yes', 'do not ask first on a terminal')
    .addHelpText('after', examples('prune --dry-run', 'prune --older-than 7d --room lab --yes', 'prune 3fa9'))
    .action((id: string | undefined, flags: PruneFlags, command: Command) => {
      const hasNoAge = id !== undefined && command.getOptionValueSource('olderThan') === 'default';
      return prune(cli, { ...flags, id, olderThan: hasNoAge ? 0 : flags.olderThan });
    });
}
