/** A command's daemons have no terminal, so it passes on its leader's warning about traces. */
import { NOT_EXPORTED } from '../../traces/settings.js';
import type { MeshAgent } from '../mesh/local-mesh.js';
import { tell } from '../terminal/streams.js';

const WARNING = new RegExp(`${NOT_EXPORTED}[^"\\n]+`);

export function passOnTraceWarning({ client, log, exited }: MeshAgent): void {
  let isTold = false;
  const tellOnce = (text: string): void => {
    const [warning] = WARNING.exec(text) ?? [];
    if (!warning || isTold) return;
    isTold = true;
    tell(`warning: ${warning}`);
  };
  client.on('notice', ({ message }) => tellOnce(message));
  // No client hears what a daemon says as it starts or stops.
  tellOnce(log());
  void exited.then(() => tellOnce(log()));
}
