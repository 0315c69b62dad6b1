/** What a mission's leader found when it looked at cited works again, and which findings that withdraws. */
import type { CardFields } from './cards.js';
import type { Citation, Recheck, Withdrawal } from './citations.js';

export const MAX_RECHECKS = 2_000;
/** As JSON. Every checkpoint holds them, and must fit in one blob. */
const MAX_RECHECKS_CHARS = 2_000_000;

const HAS_SCHEME = /^(?:doi|arxiv|pmid|s2|file):/;

type Cited = Pick<Citation, 'id' | 'quote'>;

export const citationKey = ({ id, quote = '' }: Cited): string => JSON.stringify([id, quote]);

const indexes = new WeakMap<readonly Recheck[], Map<string, Recheck>>();

export function recheckOf(cited: Cited, rechecks: readonly Recheck[] = []): Recheck | undefined {
  if (rechecks.length === 0) return undefined;
  const index = indexes.get(rechecks) ?? new Map(rechecks.map((recheck) => [citationKey(recheck), recheck]));
  indexes.set(rechecks, index);
  return index.get(citationKey(cited));
}

/** Whether a text holds the whole ID, and not just a part of a longer one. Only in a file's ID does case count. */
export function mentions(text: string, id: string): boolean {
  // A DOI is often written bare, or as an address.
  const [, ...following] = id.startsWith('file:')
    ? text.split(id)
    : text.toLowerCase().split(id.toLowerCase().replace(/^doi:(?=10\.)/, ''));
  return following.some((rest) => /^[.,;:]?(?:[\s)\]]|$)/.test(rest));
}

/** The rechecks of the works that a text cites by naming their IDs. Without a scheme, `s.md` would match `notes.md`. */
export const rechecksNamedIn = (text: string, rechecks: readonly Recheck[]): Recheck[] =>
  rechecks.filter(({ id, quote }) => !quote && HAS_SCHEME.test(id) && mentions(text, id));

export const withdrawalIn = (recheck: Recheck | undefined): Withdrawal | undefined =>
  recheck?.standing === 'stands' ? undefined : recheck?.standing;

/** Why a card no longer stands. It rests on all that it cites, so one citation that has gone is enough. */
export function withdrawalOf(
  { citations = [], content }: Pick<CardFields, 'citations' | 'content'>,
  rechecks: readonly Recheck[] = [],
): Withdrawal | undefined {
  if (rechecks.length === 0) return undefined;
  const found =
    citations.length > 0 ? citations.map((cited) => recheckOf(cited, rechecks)) : rechecksNamedIn(content, rechecks);
  return found.map(withdrawalIn).find(Boolean);
}

/** The latest recheck of each citation. Over the limits, the places of quotations that stand are forgotten first. */
export function withRechecks(known: readonly Recheck[], later: readonly Recheck[]): Recheck[] {
  const latest = [...new Map([...known, ...later].map((recheck) => [citationKey(recheck), recheck])).values()];
  const standing = latest.filter((recheck) => !withdrawalIn(recheck));
  let charsLeft = MAX_RECHECKS_CHARS;
  const fits = (recheck: Recheck): boolean => {
    const { length } = JSON.stringify(recheck);
    if (length > charsLeft) return false;
    charsLeft -= length;
    return true;
  };
  return [...standing, ...latest.filter(withdrawalIn)].slice(-MAX_RECHECKS).reverse().filter(fits).reverse();
}
