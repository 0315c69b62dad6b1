import { SocietyError } from '../errors.js';
import type { SocietyClient } from '../operations/client.js';
import { parseDocId } from '../protocol/ids.js';

const KIND = 'chain_';
const MATCHES_SHOWN = 5;

/** Enough of an ID to type back. */
export function shortId(chainId: string): string {
  return chainId.slice(0, KIND.length + 8);
}

/** The chain whose ID starts with `prefix`, with or without `chain_`. */
export async function resolveChainId(client: SocietyClient, prefix: string): Promise<string> {
  if (parseDocId(prefix)) return prefix;
  const start = prefix.startsWith(KIND) ? prefix : KIND + prefix;
  if (start === KIND) throw new SocietyError('invalid_input', "Give a chain's ID, or the start of one.");

  const matches = (await client.listChains()).map(({ chain_id }) => chain_id).filter((id) => id.startsWith(start));
  const [only] = matches;
  if (!only) throw new SocietyError('not_found', `No chain's ID starts with "${prefix}". See: society-node chain list`);
  if (matches.length === 1) return only;
  const shown = matches.slice(0, MATCHES_SHOWN).join(', ');
  throw new SocietyError('invalid_input', `${matches.length} chains start with "${prefix}", such as ${shown}.`);
}
