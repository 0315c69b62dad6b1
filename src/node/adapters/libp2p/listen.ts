import { multiaddr } from '@multiformats/multiaddr';
import { messageOf, SocietyError } from '../../../errors.js';
import { readPorts, writePorts } from '../port-file.js';
import { startFaultCode } from '../start-fault.js';
import type { Address } from './address.js';
import type { Host } from './host.js';

/** For port 0, takes the port in `portFile` if it is free, so that the addresses given out before still work. */
export async function listenOn(host: Host, addresses: readonly Address[], portFile?: string): Promise<void> {
  const earlier = portFile === undefined ? [] : readPorts(portFile);
  const chosen: number[] = [];
  try {
    // Fixed ports first, or a remembered one could take their place.
    for (const address of addresses) if (address.port !== 0) await bind(host, address, address.port);
    for (const address of addresses.filter(({ port }) => port === 0)) {
      chosen.push(await bind(host, address, earlier[chosen.length] ?? 0).catch(() => bind(host, address, 0)));
    }
  } catch (error) {
    throw listenFailure(error);
  }
  if (portFile !== undefined && chosen.some((port, at) => port !== earlier[at])) writePorts(portFile, chosen);
}

async function bind(host: Host, address: Address, port: number): Promise<number> {
  const { transportManager } = host.services.parts;
  const before = new Set(transportManager.getListeners());
  const parts = address.multiaddr.getComponents();
  await transportManager.listen([multiaddr(`/${parts[0]?.name}/${parts[0]?.value}/tcp/${port}`)]);
  const listener = transportManager.getListeners().find((one) => !before.has(one));
  return Number(listener?.getAddrs()[0]?.getComponents()[1]?.value ?? port);
}

/** libp2p reports every failure to listen in one long text, with a line and a stack for each address. */
function listenFailure(cause: unknown): SocietyError {
  const failures = [...messageOf(cause).matchAll(/^\s*(\/\S+): .*?\b(E[A-Z_]{4,})\b/gm)];
  const [, address = 'the given addresses', code = messageOf(cause).split('\n')[0]] = failures[0] ?? [];
  if (code === 'EADDRINUSE') {
    const message = `${address} is already in use. Stop what listens there, or choose another port (0 picks a free one).`;
    return new SocietyError('address_in_use', message, { cause });
  }
  if (startFaultCode({ code }) === 'unavailable') {
    const message = `Cannot listen on ${address} (${code}). Try again once this machine has that address, or use one that it has.`;
    return new SocietyError('unavailable', message, { cause });
  }
  const message = `Cannot listen on ${address} (${code}). Use an address of this machine, and a port above 1023.`;
  return new SocietyError('invalid_input', message, { cause });
}
