import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { noDaemon } from '../../api/connection.js';
import { findEndpoint, isAlive } from '../../api/home-files.js';
import { Transport } from '../../api/transport.js';
import { SocietyError } from '../../errors.js';
import type { NodeStatus } from '../../operations/status.js';
import { counted } from '../../protocol/counted.js';
import { durationMs, examples } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { tell } from '../terminal/streams.js';

const POLL_MS = 50;

/** A process that has ended is still listed until its parent asks, and that parent may be waiting for this command. */
async function hasEnded(pid: number): Promise<boolean> {
  return !isAlive(pid) || /\) Z /.test(await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => ''));
}

async function stop(cli: Invocation, { drain, timeout }: { drain?: boolean; timeout?: number }): Promise<void> {
  if (timeout !== undefined && !drain)
    throw new SocietyError('invalid_input', '--timeout applies to --drain, which was not given.');
  const { home } = cli;
  const endpoint = await findEndpoint(home);
  if (!endpoint) throw new SocietyError('no_daemon', `No daemon is running in ${home}.`);
  const transport = new Transport(endpoint, () => noDaemon(home));
  try {
    const holding = drain ? (await transport.post<NodeStatus>('getStatus', {})).holding : [];
    await transport.post('stop', { drain, timeoutMs: timeout });
    if (holding.length > 0 && !cli.isJson)
      tell(`Waiting for ${counted(holding.length, 'step')}. To stop at once, run stop without --drain.`);
  } finally {
    transport.close();
  }
  while (!(await hasEnded(endpoint.pid))) await sleep(POLL_MS);
  cli.print({ stopped: true }, () => ['Stopped.']);
}

export function addStopCommand(program: Command, cli: Invocation): void {
  program
    .command('stop')
    .description('stop the daemon, and wait until it has gone')
    .option('--drain', 'first let running steps finish and deliver their results, taking no new ones')
    .option('--timeout <time>', 'with --drain: release whatever still runs after this long', durationMs)
    .addHelpText('after', examples('stop', 'stop --drain --timeout 10m'))
    .action((flags) => stop(cli, flags));
}
