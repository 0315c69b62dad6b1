/** A node on the real clock, disk and network. */

import { resolve } from 'node:path';
import type { Did } from '../identity/did.js';
import { checkSignature, Identity, SEED_BYTES } from '../identity/identity.js';
import type { Engine } from '../operations/engine.js';
import { parseInput } from '../operations/parse.js';
import { openMemoryDisk } from '../state/level-disk.js';
import { clearAloneRequest, isAloneRequested } from './adapters/alone-request.js';
import { systemClock } from './adapters/clock.js';
import { systemEntropy } from './adapters/entropy.js';
import { DiskFileStore } from './adapters/file-store.js';
import { loadIdentity } from './adapters/home.js';
import { incarnationOf } from './adapters/incarnation.js';
import { knownSecrets } from './adapters/known-secrets.js';
import { openStoreOf } from './adapters/open-stores.js';
import type { Ports } from './ports/index.js';
import { startRepairing } from './repair/repairing-engine.js';
import { type NodeOptions, nodeOptionsSchema, type Settings } from './settings.js';

/** What the node cannot make for itself, since it knows nothing of models or sources. */
export type Services = Pick<
  Ports,
  'planner' | 'embedder' | 'missionKind' | 'repositories' | 'startTracer' | 'localAgents' | 'release' | 'owner'
>;

/** A node that has its identity and is not yet running, so that nodes which must trust one another can be set up. */
export interface PreparedNode {
  readonly did: Did;
  readonly home: string | undefined;
  readonly settings: Settings;
  open(services?: Services, changes?: Partial<Settings>): Promise<OpenedNode>;
}

export interface OpenedNode {
  readonly engine: Engine;
  keepConnected(address: string): void;
}

async function openHome(home: string): Promise<Pick<Ports, 'disk' | 'fileStore' | 'incarnation' | 'isAlone'>> {
  const disk = await openStoreOf(home);
  try {
    const incarnation = incarnationOf(home);
    return { disk, fileStore: new DiskFileStore(home), incarnation, isAlone: isAloneRequested(home, incarnation) };
  } catch (error) {
    await disk.close();
    throw error;
  }
}

export async function prepareNode(options: NodeOptions): Promise<PreparedNode> {
  const { home, listen, announce, relays, bootstrap, lan, ...settings } = parseInput(nodeOptionsSchema, options);
  // Loaded only now, so that a program that only talks to a daemon pays for none of it.
  const [{ startNode }, { createLibp2pNetwork }, { planNetwork }, { parseDialAddress }] = await Promise.all([
    import('./node.js'),
    import('./adapters/libp2p/network.js'),
    import('./adapters/libp2p/plan.js'),
    import('./adapters/libp2p/address.js'),
  ]);
  // Before the home is touched, so that a typing mistake leaves nothing behind.
  const portFile = home === undefined ? undefined : resolve(home, 'ports');
  const plan = planNetwork({ listen, announce, relays, bootstrap, lan, portFile });
  for (const address of settings.peers) parseDialAddress(address);

  const identity = home === undefined ? new Identity(systemEntropy.bytes(SEED_BYTES)) : loadIdentity(home);
  return {
    did: identity.did,
    home,
    settings,
    async open(services, changes) {
      const changed = { ...settings, ...changes };
      const keptConnected: string[] = [];
      let network: Ports['network'];
      const start = async (onDamage?: Ports['onDamage']): Promise<Engine> => {
        // The network holds nothing until it starts, and from here on `startNode` closes both if it fails.
        network = await createLibp2pNetwork(identity, plan);
        const storage = home === undefined ? { disk: await openMemoryDisk() } : await openHome(home);
        const ports = { clock: systemClock, entropy: systemEntropy, network, secrets: knownSecrets(), ...services };
        const engine = await startNode(identity, { ...ports, ...storage, checkSignature, onDamage }, changed);
        for (const address of keptConnected) network.keepConnected(address);
        if (home !== undefined) clearAloneRequest(home);
        return engine;
      };
      const engine = await (home === undefined
        ? start()
        : startRepairing({
            clock: systemClock,
            start,
            repair: async (damage) => (await import('./home-repair.js')).repairHome(home, damage, changed),
          }));
      return {
        engine,
        keepConnected(address) {
          network.keepConnected(address);
          keptConnected.push(address);
        },
      };
    },
  };
}
