import type { Warning } from '../operations/shapes.js';

/** What to tell the owner of a node whose key is in use by another process too. */
export function twinWarning({ isSenior, addresses }: { isSenior: boolean; addresses: readonly string[] }): Warning {
  const [address] = addresses;
  const other = `Another copy of this node is running${address ? `, at ${address.replace(/\/p2p\/\w+$/, '')}` : ''}.`;
  return {
    code: 'twin',
    message: isSenior
      ? `${other} That one came first, so this one writes nothing until it is gone.`
      : `${other} This one came first, and goes on.`,
    remedy: 'Stop one of them. A second node needs a new home, with a key of its own.',
  };
}
