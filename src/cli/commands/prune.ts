import { createInterface } from 'node:readline/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { SocietyError } from '../../errors.js';
import { DEFAULT_PRUNE_AGE_MS, type PruneReport } from '../../operations/pruning.js';
import { formatBytes } from '../../protocol/limits.js';
import { DURATION_FORMS, formatDuration, parseDuration } from '../duration.js';
import { examples } from '../flags.js';
import { shortId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { canAsk } from '../terminal/approval-view.js';

const SPARED_SHOWN = 10;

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

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

function reportLines({ dryRun, removed, spared, commits, blobs, bytes }: PruneReport, olderThanMs: number): string[] {
  const missions = removed.filter(({ id }) => id.startsWith('mission_')).length;
  const logs = `${counted(removed.length - missions, 'chain')} and ${counted(missions, 'mission')}`;
  const bulk = `${counted(commits, 'commit')}, ${counted(blobs, 'blob')}, ${formatBytes(bytes)}`;
  return [
    removed.length + bytes === 0
      ? `Nothing to remove that ended at least ${formatDuration(olderThanMs)} ago.`
      : `${dryRun ? 'Would remove' : 'Removed'} ${logs}: ${bulk}.`,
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

export function addPruneCommand(program: Command, cli: Invocation): void {
  program
    .command('prune')
    .description('remove finished chains and missions from this node; their cards and outcomes stay')
    .addOption(
      new Option('--older-than <duration>', 'how long ago they must have ended')
        .argParser(age)
        .default(DEFAULT_PRUNE_AGE_MS, formatDuration(DEFAULT_PRUNE_AGE_MS)),
    )
    .option('--room <room>', 'only in this room (default: every joined room)')
    .option('--dry-run', 'say what would be removed, and remove nothing')
    .option('-y, --yes', 'do not ask first on a terminal')
    .addHelpText('after', examples('prune --dry-run', 'prune --older-than 7d --room lab --yes'))
    .action(({ olderThan, room, dryRun = false, yes }: PruneFlags) =>
      cli.withDaemon(async (client) => {
        let olderThanMs = olderThan;
        if (!dryRun && !yes && canAsk()) {
          const askedAt = performance.now();
          const preview = await client.prune({ olderThanMs, room, dryRun: true });
          if (preview.removed.length > 0) await confirm(reportLines(preview, olderThan));
          // What came of age while the question stood was not agreed to.
          olderThanMs += Math.floor(performance.now() - askedAt);
        }
        cli.print(await client.prune({ olderThanMs, room, dryRun }), (report) => reportLines(report, olderThan));
      }),
    );
}
