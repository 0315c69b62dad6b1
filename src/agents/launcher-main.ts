/** The launcher's process. It imports next to nothing, since being small is all that it is for. */
import { messageOf } from '../errors.js';
import type { Order, Outcome } from './launcher.js';
import { runCommand } from './run-command.js';

const running = new Map<number, AbortController>();

function report(outcome: Outcome): void {
  running.delete(outcome.id);
  // The callback takes the error of a daemon that has just gone.
  process.send?.(outcome, () => {});
}

process.on('message', ({ id, run }: Order) => {
  if (!run) return running.get(id)?.abort();
  const abort = new AbortController();
  running.set(id, abort);
  runCommand(run.command, { ...run, signal: abort.signal }).then(
    (output) => report({ id, output }),
    (error: unknown) => report({ id, error: messageOf(error) }),
  );
});

// The reaper then ends whatever is running.
process.on('disconnect', () => process.exit());
