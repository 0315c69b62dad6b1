/** Prints `ready`, then each mDNS packet on the LAN as a line of `SENDER mdns HEX`. It sends none. */
import { createSocket } from 'node:dgram';

const MDNS_GROUP = '224.0.0.251';
const MDNS_PORT = 5353;

const socket = createSocket('udp4');
socket.on('message', (packet, { address }) => console.log(address, 'mdns', packet.toString('hex')));
socket.bind(MDNS_PORT, () => {
  socket.addMembership(MDNS_GROUP);
  console.log('ready');
});
