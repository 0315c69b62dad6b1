import { expect, onTestFinished, test } from 'vitest';
import { createHost, stopHost } from '../../src/node/adapters/libp2p/host.js';
import { listenOn } from '../../src/node/adapters/libp2p/listen.js';
import { planNetwork } from '../../src/node/adapters/libp2p/plan.js';
import { BOUNDS } from '../../src/protocol/limits.js';
import { eventually, newIdentity } from './member.js';

/** More than libp2p would keep by default. */
const CONNECTIONS = 320;
const AT_ONCE = 40;

type Components = { connectionManager: { getMaxConnections(): number } };

async function startHost() {
  // Identify would take most of the test's time.
  const host = await createHost(newIdentity(), { givenOut: () => [], services: { identify: () => ({}) } });
  await host.start();
  onTestFinished(() => stopHost(host));
  return host;
}

test('a host keeps a connection for each member of a full room', async () => {
  const [hub, members] = [await startHost(), await startHost()];
  await listenOn(hub, planNetwork({}).listen, undefined);
  const [address] = hub.getMultiaddrs();
  const dial = () => members.services.parts.transportManager.dial(address, { signal: new AbortController().signal });
  for (let open = 0; open < CONNECTIONS; open += AT_ONCE) await Promise.all(Array.from({ length: AT_ONCE }, dial));
  await eventually(() => hub.getConnections().length === CONNECTIONS);
  expect(members.getConnections()).toHaveLength(CONNECTIONS);
  // Opening them all would take a quarter of a minute.
  const { connectionManager } = (hub as unknown as { components: Components }).components;
  expect(connectionManager.getMaxConnections()).toBeGreaterThanOrEqual(2 * BOUNDS.liveMembers);
});
