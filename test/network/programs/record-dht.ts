/**
 * A bootstrap peer on IP. It prints its address, then all that it is sent as lines of `SENDER PROTOCOL HEX`.
 * That is after decryption: a recording of the wire would hold only Noise, whatever the nodes gave away.
 */
import '../../../src/node/adapters/libp2p/polyfill.js';
import { StreamMessageEvent } from '@libp2p/interface';
import { multiaddr } from '@multiformats/multiaddr';
import { loadRelayIdentity } from '../../../src/node/adapters/home.js';
import { dhtServerServices } from '../../../src/node/adapters/libp2p/dht.js';
import { createHost } from '../../../src/node/adapters/libp2p/host.js';

const [ip, home = ''] = process.argv.slice(2);

const host = await createHost(loadRelayIdentity(home), { givenOut: () => [], services: dhtServerServices() });
host.use((stream, connection, next) => {
  const sender = connection.remoteAddr.getComponents()[0]?.value;
  // A listener of its own would take the first bytes from a handler that is not yet listening.
  const dispatch = stream.dispatchEvent.bind(stream);
  stream.dispatchEvent = (event) => {
    if (event instanceof StreamMessageEvent) {
      console.log(sender, stream.protocol, Buffer.from(event.data.subarray()).toString('hex'));
    }
    return dispatch(event);
  };
  return next(stream, connection);
});
await host.start();
await host.services.parts.transportManager.listen([multiaddr(`/ip4/${ip}/tcp/0`)]);
console.log(String(host.getMultiaddrs()[0]));
