import { type Command, InvalidArgumentError } from 'commander';
import { recordHome } from '../../agents/commands/known-homes.js';
import { commandLine } from '../../api/command-line.js';
import { noDaemon } from '../../api/connection.js';
import { findEndpoint } from '../../api/home-files.js';
import { Transport } from '../../api/transport.js';
import { readBackupFile, writeBackupFile } from '../../backup/backup-file.js';
import { SocietyError } from '../../errors.js';
import { counted } from '../../protocol/counted.js';
import { absolutePath, examples } from '../flags.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { oneLine, timestamp } from '../terminal/text.js';

/** From the daemon if one runs, and otherwise from the home itself. */
async function* chunksOf(home: string, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  const endpoint = await findEndpoint(home);
  const transport = endpoint && new Transport(endpoint, () => noDaemon(home));
  try {
    const chunks = transport
      ? transport.download('backup', signal)
      : (await import('../../backup/contents.js')).backupOf(home);
    for await (const chunk of chunks) {
      signal.throwIfAborted();
      yield chunk;
    }
  } finally {
    transport?.close();
  }
}

async function backUp(cli: Invocation, file: string): Promise<void> {
  const written = await writeBackupFile(file, chunksOf(cli.home, interruption()));
  recordHome(file);
  cli.print({ file, ...written }, ({ did, records, bytes, leftOut }) => [
    `Backed up ${did} to ${file}: ${counted(records, 'record')}, ${counted(bytes, 'byte')}.`,
    ...(leftOut.length > 0 ? [`Left out: ${oneLine(leftOut.join(', '))}`] : []),
    "The file holds the node's key and its rooms' secrets. Keep it private.",
  ]);
}

async function restore(cli: Invocation, file: string): Promise<void> {
  const { home } = cli;
  if (await findEndpoint(home))
    throw new SocietyError(
      'home_locked',
      `A daemon is running in ${home}. Stop it first: ${commandLine('stop', home)}`,
    );
  const { restoreHome } = await import('../../backup/restore.js');
  const { did, createdAt, replaced } = await readBackupFile(file, (reader) =>
    restoreHome(home, reader, interruption()),
  );
  cli.print({ home, did, createdAt, replaced }, () => [
    `Restored ${did} to ${home}, as it was at ${timestamp(createdAt)}.`,
    ...(replaced ? [`What it replaced is in ${replaced}.`] : []),
    `Start it while a member of its rooms is in reach: ${commandLine('start', home)}`,
  ]);
}

/** Taken as a name, `-` would leave the node's key in a file that nobody meant to make. */
function backupPath(value: string): string {
  if (value === '-') throw new InvalidArgumentError('Name a file. A backup is not sent through stdin or stdout.');
  return absolutePath(value);
}

export function addBackupCommands(program: Command, cli: Invocation): void {
  program
    .command('backup')
    .description("write the node's key, settings and store to one file, whether or not its daemon runs")
    .argument('<file>', 'a new file, or an earlier backup of this node to replace', backupPath)
    .addHelpText('after', examples('backup /mnt/backups/society.backup'))
    .action((file: string) => backUp(cli, file));

  program
    .command('restore')
    .description('put a backup into a home that no daemon is using, and set aside what it replaces')
    .argument('<file>', 'a file that backup has written', backupPath)
    .addHelpText('after', examples('restore /mnt/backups/society.backup'))
    .action((file: string) => restore(cli, file));
}
