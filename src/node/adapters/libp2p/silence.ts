/**
 * Closes a connection that has received nothing for a while. libp2p's own check times a ping, which queues behind every
 * byte sent before it, and so would close a slow connection in the middle of each large blob.
 */
import type { MultiaddrConnection } from '@libp2p/interface';

/** Pings only keep an idle connection from falling silent. */
export const PINGS = { pingInterval: 6_000, abortConnectionOnPingFailure: false } as const;
const CHECK_EVERY_MS = 2_000;
/** Checks are counted instead of measuring time, so that a pause of this process does not look like silence. */
const MAX_SILENT_CHECKS = 6;

export function abortWhenSilent(connection: MultiaddrConnection): void {
  if (connection.status !== 'open') return;
  let silentChecks = 0;
  const checks = setInterval(() => {
    if (++silentChecks <= MAX_SILENT_CHECKS) return;
    clearInterval(checks);
    connection.abort(new Error('The peer has fallen silent.'));
  }, CHECK_EVERY_MS).unref();
  connection.addEventListener('message', () => {
    silentChecks = 0;
  });
  connection.addEventListener('close', () => clearInterval(checks));
}
