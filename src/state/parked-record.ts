/** What is kept of an unfinished chain while it is parked, that is, out of memory because nothing runs in it. */
import type { Did } from '../identity/did.js';
import type { Head } from '../protocol/commit.js';
import { attachmentsOfWorkspace } from '../protocol/workspace.js';
import { type Ask, type AskContent, asksOf, CONTENT_OF } from '../rules/chain/asks.js';
import {
  type Offer,
  offersOf,
  overlapOf,
  type Stall,
  type StepIds,
  stallsOf,
  stepIdsOf,
  unaskedEscalations,
} from '../rules/chain/at-rest.js';
import type { ChainState, Span } from '../rules/chain/state.js';

/** Each ask may repeat all of the chain's results, so a chain with more than this is loaded when they are shown. */
const ASKS_STORED = 8;
/** A record repeats results and teams, so it can be far larger than the commits that count against a quota. */
const MAX_PART_CHARS = 256 * 1024;

/** Who has a part in a chain or mission, and what that takes. */
export interface Roles {
  readonly voters: readonly Did[];
  readonly approvers: readonly Did[];
  readonly team?: readonly Did[];
  readonly requires: readonly string[];
}

/** The part that stays in memory. */
export interface ParkedChain {
  readonly head: Head;
  readonly created_at: number;
  readonly roles: Roles;
  readonly offers: readonly Offer[];
  /** The span in which none of its sleeps or timeouts is due. */
  readonly quiet?: Span;
  readonly asks: readonly Ask[];
  /** The IDs of the asks that are no longer open. */
  readonly closedAsks?: readonly string[];
  readonly hasUnaskedEscalation?: true;
  /** The CIDs of the bundles that its workspace starts from. */
  readonly bundles?: readonly string[];
}

/** The part that is read from the disk when a list needs it. */
export interface ParkedDetails {
  readonly steps: StepIds;
  readonly stalls: readonly Stall[];
  /** By the ID of each open ask. Unset if they are too many or too large, and must be read from the chain. */
  readonly contents?: Readonly<Record<string, AskContent[Ask['kind']]>>;
}

export interface ParkedRecord {
  readonly parked: ParkedChain;
  readonly details: ParkedDetails;
}

export const oldestFirst = (a: { created_at: number }, b: { created_at: number }): number =>
  a.created_at - b.created_at;

const unlessEmpty = <Item>(items: Item[]): Item[] | undefined => (items.length > 0 ? items : undefined);

/** Roughly, and without building a text that may be too long for a string. */
function isSmall(part: unknown): boolean {
  let charsLeft = MAX_PART_CHARS;
  JSON.stringify(part, (key, value) => {
    charsLeft -= key.length + (typeof value === 'string' ? value.length : 1);
    return charsLeft < 0 ? undefined : value;
  });
  return charsLeft >= 0;
}

function contentsOf(chain: ChainState, asks: readonly Ask[]): ParkedDetails['contents'] {
  if (asks.length > ASKS_STORED) return undefined;
  const contents = Object.fromEntries(asks.map(({ kind, id }) => [id, CONTENT_OF[kind](chain, id)]));
  return isSmall(contents) ? contents : undefined;
}

/** Nothing, if the part that stays in memory would be too large. */
export function parkedRecordOf(chain: ChainState, head: Head, roles: Roles): ParkedRecord | undefined {
  const [offers, asks] = [offersOf(chain, head.leader), asksOf(chain)];
  const open = new Set(asks.map(({ id }) => id));
  const everAsked = [...chain.approvals.keys(), ...chain.questions.keys(), ...chain.requests.keys()];
  const parked: ParkedChain = {
    head,
    created_at: chain.header.created_at,
    roles,
    offers,
    quiet: overlapOf(chain.timed.values()),
    asks,
    closedAsks: unlessEmpty(everAsked.filter((id) => !open.has(id))),
    hasUnaskedEscalation: unaskedEscalations(chain).length > 0 || undefined,
    bundles: unlessEmpty(attachmentsOfWorkspace(chain.header.workspace).map(({ cid }) => cid)),
  };
  if (!isSmall(parked)) return undefined;
  const stalls = stallsOf(chain, head.leader, offers);
  return { parked, details: { steps: stepIdsOf(chain), stalls, contents: contentsOf(chain, asks) } };
}
