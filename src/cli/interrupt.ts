import { SocietyError } from '../errors.js';

/** Aborts at the first SIGINT or SIGTERM, which leaves time to clean up. The second ends the process at once. */
export function interruption(): AbortSignal {
  const interrupted = new AbortController();
  function onSignal(): void {
    if (interrupted.signal.aborted) process.exit(1);
    interrupted.abort(new SocietyError('aborted', 'Interrupted.'));
  }
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  return interrupted.signal;
}
