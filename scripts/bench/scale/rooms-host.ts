/** A process that runs some of a room's nodes, and counts the bytes on their sockets. */
import { createHash } from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { createNode, type SocietyClient } from 'society-node';
import type { Workflow } from './generated-workflow.js';

interface Start {
  folder: string;
  count: number;
  works: boolean;
  invite?: string;
  listen?: string[];
}

const nodes: SocietyClient[] = [];
const stepsRun: string[] = [];
const sockets: Socket[] = [];
for (const name of ['net.client.socket', 'net.server.socket']) {
  subscribe(name, (message) => sockets.push((message as { socket: Socket }).socket));
}

const ORDERS = {
  /** Starts nodes until there are `count`. Without an invite, the first founds the room. Gives the first's invite. */
  async start({ folder, count, invite, works, listen }: Start) {
    while (nodes.length < count) {
      const home = join(folder, String(nodes.length));
      const node = await createNode({ home, rooms: invite ? [invite] : [], listen });
      nodes.push(node);
      if (!works) continue;
      node.work(({ step_id }) => {
        stepsRun.push(step_id);
        return 'done';
      });
    }
    return (await nodes[0]?.getInvite())?.invite;
  },
  async meet({ peers, timeoutMs }: { peers: number; timeoutMs: number }) {
    await Promise.all(nodes.map((node) => node.waitForPeers(peers, { timeoutMs })));
  },
  async summon(workflow: Workflow) {
    return (await (nodes[0] as SocietyClient).summon(workflow)).chain_id;
  },
  async wait({ chain, timeoutMs }: { chain: string; timeoutMs: number }) {
    const chains = await Promise.all(nodes.map((node) => node.waitForChain(chain, { timeoutMs })));
    return chains.map((one) => ({
      status: one.status,
      digest: createHash('sha256').update(JSON.stringify(one)).digest('hex'),
    }));
  },
  async stepsRun(_: object) {
    return stepsRun;
  },
  /** Totals since the process started. */
  async usage(_: object) {
    const { user, system } = process.cpuUsage();
    const bytes = sockets.reduce((sum, { bytesRead, bytesWritten }) => sum + bytesRead + (bytesWritten ?? 0), 0);
    return { bytes, processorMs: (user + system) / 1_000, open: sockets.filter(({ destroyed }) => !destroyed).length };
  },
};
export type Orders = typeof ORDERS;
export type Reply = { value: unknown } | { error: string };

process.on('message', ({ name, input }: { name: keyof Orders; input: never }) => {
  const reply = (message: Reply) => process.send?.(message);
  ORDERS[name](input).then(
    (value) => reply({ value }),
    (error: unknown) => reply({ error: String(error) }),
  );
});
// The channel closes when the benchmark ends or is killed. The homes are thrown away, so nothing needs closing.
process.once('disconnect', () => process.exit());
