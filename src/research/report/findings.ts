/** A mission's cards as numbered findings, each with what the leader found when it checked the citations. */
import type { Chain } from '../../operations/shapes.js';
import type { Card } from '../../rules/knowledge/cards.js';
import type { CheckedCitation } from '../../rules/knowledge/citations.js';
import { EXTRACTIVE_TAG, SECTION_TAG } from '../agent/artifacts.js';
import { canonicalId } from '../sources/ids.js';
import type { ReportContext } from './context.js';
import type { ReportFinding } from './data.js';

interface Placed {
  readonly card: Card;
  /** The position of its step in the plan, and of the card in that step's result, where the best come first. */
  readonly step: number;
  readonly place: number;
  readonly checked: readonly CheckedCitation[];
}

function placed(card: Card, chain: Chain | undefined): Placed {
  const step = chain?.steps.findIndex(({ step_id }) => step_id === card.source?.step_id) ?? -1;
  const { findings, citations = [] } = chain?.steps[step]?.result ?? {};
  const isSame = ({ content, citations: cited }: Pick<Card, 'content' | 'citations'>): boolean =>
    content === card.content && cited?.[0]?.id === card.citations?.[0]?.id;
  const place = findings?.cards?.findIndex(isSame) ?? -1;
  return { card, step, place, checked: citations.filter((citation) => citation.card === place) };
}

function citationsOf({ card, checked }: Placed, { references }: ReportContext): ReportFinding['citations'] {
  const unclaimed = new Set(checked);
  const given = (card.citations ?? []).map(({ id, title, quote }) => {
    const name = canonicalId(id) ?? id;
    const found =
      checked.find((one) => one.id === id || one.id === name || `doi:${one.doi}` === name) ??
      // The leader may know a work by another of its IDs. It checks them in the order given.
      [...unclaimed][0];
    if (found) unclaimed.delete(found);
    return { quote, found: found ?? { id: name, title, status: 'unchecked' as const } };
  });
  return [...given, ...[...unclaimed].map((found) => ({ found, quote: undefined }))].map(({ found, quote }) => ({
    reference: references.numberOf(found),
    status: found.status,
    ...(quote && { quote }),
  }));
}

/** Oldest cycle first, so that a finding and a reference keep their numbers in later reports. */
export function findingsOf(cards: readonly Card[], context: ReportContext): ReportFinding[] {
  const { mission, cycle, chains, agentOf } = context;
  const cycleOf = ({ source }: Card): number | undefined =>
    source?.mission_id === mission.id ? source.cycle : undefined;
  return cards
    .map((card) => placed(card, chains.get(card.source?.chain_id ?? '')))
    .sort(
      (a, b) =>
        (cycleOf(a.card) ?? 0) - (cycleOf(b.card) ?? 0) ||
        a.card.created_at - b.card.created_at ||
        a.step - b.step ||
        a.place - b.place,
    )
    .map((one, at) => ({
      number: at + 1,
      card_id: one.card.id,
      type: one.card.type,
      content: one.card.content,
      cycle: cycleOf(one.card),
      isNew: cycleOf(one.card) === cycle,
      isExtractive: one.card.tags.includes(EXTRACTIVE_TAG),
      section: one.card.tags.find((tag) => tag.startsWith(SECTION_TAG))?.slice(SECTION_TAG.length),
      contested: one.card.contested,
      author: agentOf(one.card.author),
      citations: citationsOf(one, context),
    }));
}
