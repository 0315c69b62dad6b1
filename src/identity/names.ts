/** How an agent is written for people. It imports nothing, so that the dashboard can share it. */

const SHORT_DID_CHARS = 8;
/** One in brackets already follows a name. */
const BARE_SHORT_DID = new RegExp(`(?<!\\()…[1-9A-HJ-NP-Za-km-z]{${SHORT_DID_CHARS}}(?!\\w)`, 'g');

export interface NamedAgent {
  readonly did: string;
  readonly name?: string;
}

/** Enough of a DID to tell agents apart in a sentence. */
export function shortDid(did: string): string {
  return `…${did.slice(-SHORT_DID_CHARS)}`;
}

/** Agents choose their own names, so the end of the DID always stands beside one. */
export const agentLabel = ({ name, did }: NamedAgent): string => (name ? `${name} (${shortDid(did)})` : shortDid(did));

/** Returns a function that puts these agents' names before their short DIDs. One that two agents share gets no name. */
export function namer(agents: Iterable<NamedAgent>): (text: string) => string {
  const labels = new Map<string, string>();
  for (const agent of agents) {
    const short = shortDid(agent.did);
    labels.set(short, labels.has(short) ? short : agentLabel(agent));
  }
  return (text) => text.replace(BARE_SHORT_DID, (short) => labels.get(short) ?? short);
}
