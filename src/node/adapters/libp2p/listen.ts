import { readFile, writeFile } from 'node:fs/promises';
import { multiaddr } from '@multiformats/multiaddr';
import { messageOf, SocietyError } from '../../../errors.js';
import { startFaultCode } from '../start-fault.js';
import type { Address } from './address.js';
import type { Host } from './host.js';

/** For port 0, reuses the port saved in `portFile` if it is free, so that addresses given out earlier still work. */
export async function listenOn(host: Host, addresses: readonly Address[], portFile?: string): Promise<void> {
  // If the file is missing or damaged, the only cost is a new address.
  const text = portFile === undefined ? '' : await readFile(portFile, 'utf8').catch(() => '');
  const saved = (text.match(/\S+/g) ?? []).map((port) => (/^\d+$/.test(port) && +port <= 65_535 ? +port : 0));
  const chosen: number[] = [];
  // Bind fixed ports first, or a saved port could take one of them.
  for (const address of addresses) if (address.port !== 0) await bind(host, address, address.port);
  for (const address of addresses.filter(({ port }) => port === 0)) {
    chosen.push(await bind(host, address, saved[chosen.length] ?? 0).catch(() => bind(host, address, 0)));
  }
  if (portFile === undefined || chosen.every((port, at) => port === saved[at])) return;
  await writeFile(portFile, `${chosen.join('\n')}\n`).catch((error: unknown) =>
    process.emitWarning(`Cannot write ${portFile} (${messageOf(error)}), so the port will change at the next start.`),
  );
}

async function bind(host: Host, address: Address, port: number): Promise<number> {
  const { transportManager } = host.services.parts;
  const before = new Set(transportManager.getListeners());
  const [ip] = address.multiaddr.getComponents();
  const target = `/${ip?.name}/${ip?.value}/tcp/${port}`;
  await transportManager.listen([multiaddr(target)]).catch((cause) => Promise.reject(listenFailure(target, cause)));
  const listener = transportManager.getListeners().find((one) => !before.has(one));
  return Number(listener?.getAddrs()[0]?.getComponents()[1]?.value ?? port);
}

/** libp2p reports a failure to listen as one long text, so the system's error code has to be found in it. */
function listenFailure(address: string, cause: unknown): SocietyError {
  const code = /^\s*\/\S+: .*?\b(E[A-Z_]{4,})\b/m.exec(messageOf(cause))?.[1] ?? messageOf(cause).split('\n')[0];
  if (code === 'EADDRINUSE') {
    const message = `${address} is already in use. Stop what listens there, or choose another port (0 picks a free one).`;
    return new SocietyError('address_in_use', message, { cause });
  }
  const remedy = {
    unavailable: 'Try again once this machine has that address, or use one that it has.',
    invalid_input: 'Use an address of this machine, and a port above 1023.',
  };
  const fault = startFaultCode({ code });
  return new SocietyError(fault, `Cannot listen on ${address} (${code}). ${remedy[fault]}`, { cause });
}
