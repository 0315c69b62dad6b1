import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { findEndpoint } from '../../api/home-files.js';
import { SocietyError } from '../../errors.js';
import { DURATION_FORMS, formatDuration, parseDuration } from '../../input/duration.js';
import type { SocietyClient } from '../../operations/client.js';
import { DEFAULT_PRUNE_AGE_MS, type PruneReport } from '../../operations/pruning.js';
import { counted } from '../../protocol/counted.js';
import { formatBytes } from '../../protocol/limits.js';
import { examples } from '../flags.js';
import { shortId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { oldRunFolders } from '../run/run-folder.js';
import { shouldConfirm } from '../terminal/approval-view.js';
import { tell } from '../terminal/streams.js';

const SPARED_SHOWN = 10;

const NOTHING = { removed: [], spared: [], commits: 0, blobs: 0, bytes: 0 };

type Report = PruneReport & { runs: string[] };

interface PruneFlags {
  olderThan: number;
  room?: string;
  dryRun?: boolean;
  yes?: boolean;
}

/** A bare 30 is refused: elsewhere it means milliseconds, and here that would remove everything. */
function age(value: string): number {
  const ms = value === '0' ? 0 : parseDuration(value);
  if (ms === undefined) throw new InvalidArgumentError(`Give a time with its unit, ${DURATION_FORMS}.`);
  return ms;
}

function reportLines({ dryRun, removed, spared, commits, blobs, bytes, runs }: Report, olderThanMs: number): string[] {
  const missions = removed.filter(({ id }) => id.startsWith('mission_')).length;
  const logs = `${counted(removed.length - missions, 'chain')} and ${counted(missions, 'mission')}`;
  const bulk = `${counted(commits, 'commit')}, ${counted(blobs, 'blob')}, ${formatBytes(bytes)}`;
  const verb = dryRun ? 'Would remove' : 'Removed';
  const gone = [
    ...(removed.length + bytes > 0 ? [`${verb} ${logs}: ${bulk}.`] : []),
    ...(runs.length > 0 ? [`${verb} what was kept of ${counted(runs.length, 'run')}.`] : []),
  ];
  return [
    ...(gone.length > 0 ? gone : [`Nothing to remove that ended at least ${formatDuration(olderThanMs)} ago.`]),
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
  const pass = async (olderThanMs: number, dryRun: boolean): Promise<Report> => ({
    ...((await client?.prune({ olderThanMs, room, dryRun })) ?? { ...NOTHING, dryRun }),
    runs: room === undefined ? await oldRunFolders(cli.home, olderThanMs) : [],
  });
  let olderThanMs = olderThan;
  if (!dryRun && shouldConfirm(yes)) {
    const askedAt = performance.now();
    const preview = await pass(olderThanMs, true);
    if (preview.removed.length + preview.runs.length > 0) await confirm(reportLines(preview, olderThan));
    // Anything that became old enough while the question was open was not agreed to, so it is kept.
    olderThanMs += Math.floor(performance.now() - askedAt);
  }
  const report = await pass(olderThanMs, dryRun);
  if (!dryRun) for (const folder of report.runs) await rm(folder, { recursive: true });
  cli.print(report, () => reportLines(report, olderThan));
}

/** Whoever uses only `run` has no daemon, and should not have to start one to tidy up. */
async function prune(cli: Invocation, flags: PruneFlags): Promise<void> {
  const hasOnlyRuns = flags.room === undefined && existsSync(join(cli.home, 'runs')) && !(await findEndpoint(cli.home));
  if (!hasOnlyRuns) return cli.withDaemon((client) => sweep(cli, client, flags));
  tell('No daemon is running here, so only the folders that "run" keeps are looked at.');
  return sweep(cli, undefined, flags);
}

export function addPruneCommand(program: Command, cli: Invocation): void {
  program
    .command('prune')
    .description('remove finished chains, missions and runs from this home; cards and outcomes stay')
    .addOption(
      new Option('--older-than <duration>', 'how long ago they must have ended')
        .argParser(age)
        .default(DEFAULT_PRUNE_AGE_MS, formatDuration(DEFAULT_PRUNE_AGE_MS)),
    )
    .option('--room <room>', 'only in this room (default: every joined room)')
    .option('--dry-run', 'say what would be removed, and remove nothing')
    .option('-y, --yes', 'do not ask first on a terminal')
    .addHelpText('after', examples('prune --dry-run', 'prune --older-than 7d --room lab --yes'))
    .action((flags: PruneFlags) => prune(cli, flags));
}
