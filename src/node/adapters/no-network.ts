import { SocietyError } from '../../errors.js';
import type { Network } from '../ports/index.js';

/** For a node that works alone. The port promises no delivery, so it is valid to drop every frame. */
export const noNetwork: Network = {
  async start() {},
  addresses: () => [],
  keepConnected(address) {
    throw new SocietyError('invalid_input', `Cannot dial ${address}: this node has no network.`);
  },
  keepInTouch: () => () => {},
  reach: () => ({ connections: [], failures: [], relays: [], discovery: [] }),
  subscribe() {},
  unsubscribe() {},
  publish() {},
  send() {},
  async close() {},
};
