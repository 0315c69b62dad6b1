/** Lists what a result's findings cite and quote, before anything is looked up. */
import type { CardFields } from '../../rules/knowledge/cards.js';
import type { Findings } from '../../rules/knowledge/findings.js';
import { citedId, extractIds } from './extract.js';
import { quotedPassages } from './quotations.js';

export interface Cited {
  /** Canonical, or as it was written if `isId` is false. */
  readonly id: string;
  readonly isId: boolean;
  readonly titles: string[];
  readonly quotes: string[];
}

/** A card, a hypothesis, one piece of its evidence, or a lead. */
export interface Claim {
  readonly label: string;
  readonly card?: number;
  /** Evidence changes a hypothesis's confidence, so it must have a source. */
  readonly isEvidence?: boolean;
  readonly cited: Cited[];
  /** The passages in quotation marks in its text. Each must be in one of the works that it cites. */
  readonly passages: string[];
  readonly admitsRetraction: boolean;
}

const SAYS_RETRACTED = /\bretracted\b|\b(?:its|their) retraction\b|\bwithdrawn (?:paper|preprint)\b/i;
const DENIES_RETRACTION = /(?:\b(?:not|never|non)|n['’]t)[ -](?:\w+ ){0,2}retracted\b/i;

export const saysRetracted = (words: string): boolean => SAYS_RETRACTED.test(words) && !DENIES_RETRACTION.test(words);

export const excerpt = (text: string, maxChars = 80): string =>
  JSON.stringify(text.length > maxChars ? `${text.slice(0, maxChars).toWellFormed()}…` : text);

function claimOf(label: string, text: string, heading = '', citations: CardFields['citations'] = []): Claim {
  const cited = new Map<string, Cited>();
  const entryFor = (id: string, isId = true): Cited => {
    const entry = cited.get(id) ?? { id, isId, titles: [], quotes: [] };
    cited.set(id, entry);
    return entry;
  };
  for (const { id: written, title, quote } of citations) {
    const id = citedId(written);
    const entry = entryFor(id ?? written, id !== undefined);
    if (title?.trim()) entry.titles.push(title);
    if (quote?.trim()) entry.quotes.push(quote);
  }

  const quotes = [...cited.values()].flatMap((entry) => entry.quotes);
  const passages = [heading, text].flatMap((part) => quotedPassages(part, quotes));
  const without = (parts: string[], whole: string): string =>
    parts.reduce((left, part) => left.replaceAll(part, ' '), whole);
  // An ID inside a quotation is the source's own reference, which this finding does not rest on.
  const quotedIds = new Set([...quotes, ...passages].flatMap(extractIds));
  const prose = `${heading}\n${text}`;
  const ownWords = without([...quotes, ...passages], prose);
  const ownIds = new Set(extractIds(without([...quotes, ...passages], text)));
  for (const id of extractIds(prose)) if (!quotedIds.has(id) || ownIds.has(id)) entryFor(id);

  return { label, cited: [...cited.values()], passages, admitsRetraction: saysRetracted(ownWords) };
}

export function claimsOf({ cards = [], hypotheses = [], frontier = [] }: Findings): Claim[] {
  return [
    ...cards.map(({ title, content, citations }, card) => ({
      ...claimOf(`Card ${card + 1} (${excerpt(title ?? content, 40)})`, content, title, citations),
      card,
    })),
    ...hypotheses.flatMap(({ id, statement = '', evidence = [] }) => {
      const name = id ?? excerpt(statement, 40);
      const stated = claimOf(`Hypothesis ${name}`, statement);
      return [
        // A known hypothesis may be in a user's words, which are in no source.
        id === undefined ? stated : { ...stated, passages: [] },
        ...evidence.flatMap(({ text, source, quote, withdrawn }, at) => {
          // A hypothesis that is sent back as it was shown may hold withdrawn pieces, which the rules pass over.
          if (withdrawn) return [];
          const citations = source === undefined ? [] : [{ id: source, quote }];
          return { ...claimOf(`Evidence ${at + 1} of hypothesis ${name}`, text, '', citations), isEvidence: true };
        }),
      ];
    }),
    // Quotation marks in a lead make a phrase to search for.
    ...frontier.map((lead, at) => ({ ...claimOf(`Lead ${at + 1} of the frontier`, lead), passages: [] })),
  ];
}
