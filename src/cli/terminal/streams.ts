import { withoutInvites } from '../../protocol/invite-text.js';
import { oneLine } from './text.js';

/** Ignores a closed pipe, as when the reader is `head` or the parent process has died. */
export function ignoreClosedPipes(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE' || error.code === 'ECONNRESET') return;
    tell(`error: Cannot write the result: ${error.message}`);
    process.once('exit', () => {
      process.exitCode = 1;
    });
  });
}

/** Whether a line on stderr can be replaced by the next. */
export const canRedraw = (): boolean => process.stderr.isTTY === true && process.env.TERM !== 'dumb';

/** One line of progress or advice. It is no part of the result, and so it goes to stderr, and shows no invite. */
export function tell(line: string): void {
  process.stderr.write(`${oneLine(withoutInvites(line))}\n`);
}
