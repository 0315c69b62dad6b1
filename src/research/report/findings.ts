/** A mission's cards as numbered findings, each with what the leader found when it checked the citations. */
import type { Chain } from '../../operations/shapes.js';
import type { Card } from '../../rules/knowledge/cards.js';
import type { CheckedCitation } from '../../rules/knowledge/citations.js';
import { EXTRACTIVE_TAG, HEADINGS, passageKey } from '../agent/artifacts.js';
import { canonicalId } from '../sources/ids.js';
import { checkOf, citationOf } from './citations.js';
import type { ReportContext } from './context.js';
import type { ReportCitation, ReportFinding } from './data.js';

/** A card whose `withdrawn` is as of the reported cycle. */
type CardThen = Card & { readonly withdrawnNow: Card['withdrawn'] };

interface Placed {
  readonly card: CardThen;
  /** The position of its step in the plan, and of the card in that step's result, where the best come first. */
  readonly step: number;
  readonly place: number;
  readonly checked: readonly CheckedCitation[];
}

function placed(card: CardThen, chain: Chain | undefined): Placed {
  const step = chain?.steps.findIndex(({ step_id }) => step_id === card.source?.step_id) ?? -1;
  const { findings, citations = [] } = chain?.steps[step]?.result ?? {};
  const isSame = ({ content, citations: cited }: Pick<Card, 'content' | 'citations'>): boolean =>
    content === card.content && cited?.[0]?.id === card.citations?.[0]?.id;
  const place = findings?.cards?.findIndex(isSame) ?? -1;
  return { card, step, place, checked: citations.filter((citation) => citation.card === place) };
}

function citationsOf({ card, checked }: Placed, context: ReportContext): ReportCitation[] {
  const unclaimed = new Set(checked);
  const chainId = card.source?.chain_id;
  const given = (card.citations ?? []).map((citation) => {
    const id = canonicalId(citation.id) ?? citation.id;
    // The leader may know a work by another of its IDs. It checks them in the order given.
    const found = checkOf(id, checked) ?? [...unclaimed][0];
    if (found) unclaimed.delete(found);
    return citationOf(found ?? { id, title: citation.title, status: 'unchecked' }, citation, chainId, context);
  });
  return [...given, ...[...unclaimed].map((found) => citationOf(found, { id: found.id }, chainId, context))];
}

const cycleOf = ({ source }: Card, { mission }: ReportContext): number | undefined =>
  source?.mission_id === mission.id ? source.cycle : undefined;

async function headingsIn({ client, chains }: ReportContext): Promise<Map<string, string>> {
  const results = [...chains.values()].flatMap(({ steps }) => steps.filter(({ status }) => status === 'completed'));
  const lists = await Promise.all(results.map(({ result }) => HEADINGS.read(client, result)));
  return new Map(lists.flatMap((headings) => Object.entries(headings ?? {})));
}

/** In the order of `best`, and then as they were found. Withdrawn ones come last. */
export async function findingsOf(
  cards: readonly CardThen[],
  best: readonly string[],
  context: ReportContext,
): Promise<ReportFinding[]> {
  const { cycle, chains, agentOf } = context;
  const headings = await headingsIn(context);
  const ranks = new Map(best.map((id, rank) => [id, rank]));
  const rankOf = ({ id, withdrawn }: Card): number => (withdrawn ? best.length + 1 : (ranks.get(id) ?? best.length));
  return cards
    .map((card) => placed(card, chains.get(card.source?.chain_id ?? '')))
    .sort(
      (a, b) =>
        rankOf(a.card) - rankOf(b.card) ||
        (cycleOf(a.card, context) ?? 0) - (cycleOf(b.card, context) ?? 0) ||
        a.card.created_at - b.card.created_at ||
        a.step - b.step ||
        a.place - b.place,
    )
    .map((one, at) => ({
      number: at + 1,
      card_id: one.card.id,
      type: one.card.type,
      content: one.card.content,
      cycle: cycleOf(one.card, context),
      isNew: cycleOf(one.card, context) === cycle,
      isExtractive: one.card.tags.includes(EXTRACTIVE_TAG),
      section: one.card.citations?.[0] && headings.get(passageKey(one.card.citations[0])),
      votes: one.card.votes,
      contested: one.card.contested,
      withdrawn: one.card.withdrawn,
      withdrawnSince: one.card.withdrawn ? undefined : one.card.withdrawnNow,
      author: agentOf(one.card.author),
      citations: citationsOf(one, context),
    }));
}
