/** Prints how a TCP connection to IP and PORT goes: `open`, `silence` or an error's code. */
import { connect } from 'node:net';

const PATIENCE_MS = 1_500;
const [host, port] = process.argv.slice(2);

const socket = connect({ host, port: Number(port), timeout: PATIENCE_MS });
function report(outcome?: string): void {
  console.log(outcome);
  socket.destroy();
}
socket.on('connect', () => report('open'));
socket.on('timeout', () => report('silence'));
socket.on('error', ({ code }: NodeJS.ErrnoException) => report(code));
