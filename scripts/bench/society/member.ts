/** A member that only follows the room. It listens nowhere, so all its traffic is on sockets that it opens. */
import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { createNode } from 'society-node';
import { serve } from '../child.js';
import { msTaken, sum } from '../numbers.js';

export type Member = {
  /** The milliseconds from joining until it shows every chain as completed, and how many steps it then shows so. */
  catchUp(history: { invite: string; chainIds: string[]; timeoutMs: number }): Promise<{ ms: number; steps: number }>;
  /** Resolves once it has met another member again. */
  restart(): Promise<void>;
  /** TCP payload in both directions since it last started, handshakes and encryption included. */
  bytes(): number;
};

// Counted at the sockets, because a node learns its peers' own addresses and would dial around a proxy.
let sockets: Socket[] = [];
subscribe('net.client.socket', (message) => sockets.push((message as { socket: Socket }).socket));

await serve(async ({ home }: { home: string }): Promise<Member> => {
  let node = await createNode({ home, listen: [] });
  return {
    async catchUp({ invite, chainIds, timeoutMs }) {
      let steps = 0;
      const follow = async (id: string): Promise<void> => {
        const chain = await node.waitForChain(id, { timeoutMs });
        steps += chain.steps.filter(({ status }) => status === 'completed').length;
      };
      const ms = await msTaken(() => Promise.all([node.joinRoom(invite), ...chainIds.map(follow)]));
      return { ms, steps };
    },
    async restart() {
      await node.close();
      sockets = [];
      node = await createNode({ home, listen: [] });
      await node.waitForPeers(1);
    },
    bytes: () => sum(sockets.map(({ bytesRead, bytesWritten }) => bytesRead + (bytesWritten ?? 0))),
  };
});
