/** The far end of the round trip. */
import { serve } from '../child.js';
import { createBareHost, ECHO } from './host.js';

export type Echo = { address(): string };

await serve(async (): Promise<Echo> => {
  const host = await createBareHost(['/ip4/127.0.0.1/tcp/0']);
  await host.handle(ECHO, (stream) => stream.addEventListener('message', ({ data }) => stream.send(data)));
  return { address: () => String(host.getMultiaddrs()[0]) };
});
