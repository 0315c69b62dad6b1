/** A node on the real clock, disk and network. */
import { Identity, SEED_BYTES } from '../identity/identity.js';
import type { Engine } from '../operations/engine.js';
import { parseInput } from '../operations/parse.js';
import { openLevelDisk, openMemoryDisk } from '../state/level-disk.js';
import { systemClock } from './adapters/clock.js';
import { systemEntropy } from './adapters/entropy.js';
import { loadIdentity, storePathOf } from './adapters/home.js';
import type { Planner } from './planner.js';
import { type NodeOptions, nodeOptionsSchema } from './settings.js';

export async function openEngine(options: NodeOptions, planner?: Planner): Promise<Engine> {
  const { home, listen, ...settings } = parseInput(nodeOptionsSchema, options);
  // Loaded only now, so that a program that only talks to a daemon pays for none of it.
  const [{ startNode }, { createLibp2pNetwork }, { parseAddress, parseDialAddress }] = await Promise.all([
    import('./node.js'),
    import('./adapters/libp2p/network.js'),
    import('./adapters/libp2p/address.js'),
  ]);
  // Before the home is touched, so that a typing mistake leaves nothing behind.
  for (const address of listen) parseAddress(address);
  for (const address of settings.peers) parseDialAddress(address);

  const identity = home === undefined ? new Identity(systemEntropy.bytes(SEED_BYTES)) : loadIdentity(home);
  // The network holds nothing until it starts, and from here on `startNode` closes both if it fails.
  const network = await createLibp2pNetwork(identity, listen);
  const disk = await (home === undefined ? openMemoryDisk() : openLevelDisk(storePathOf(home)));
  return startNode(identity, { clock: systemClock, entropy: systemEntropy, network, disk, planner }, settings);
}
