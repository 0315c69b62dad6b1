/** A bare libp2p with the node's transport, encryption and multiplexer, and nothing above them. */
import '../../../src/node/adapters/libp2p/polyfill.js';
import { noise } from '@chainsafe/libp2p-noise';
import { yamux } from '@chainsafe/libp2p-yamux';
import { tcp } from '@libp2p/tcp';
import { createLibp2p } from 'libp2p';

export const ECHO = '/bench/echo/1';

export const createBareHost = (listen: string[]) =>
  createLibp2p({
    addresses: { listen },
    transports: [tcp({ dialOpts: { noDelay: true }, listenOpts: { noDelay: true } })],
    connectionEncrypters: [noise()],
    streamMuxers: [yamux()],
  });
