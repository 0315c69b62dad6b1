import type { Card } from '../../rules/knowledge/cards.js';
import { CONTRADICTIONS } from '../agent/artifacts.js';
import { resultsAt, unlessMissing } from '../agent/history.js';
import type { ReportContext } from './context.js';
import type { ReportContradiction, ReportFinding } from './data.js';

const pairOf = (...ids: string[]): string => ids.sort().join();

/** The pool's links say which cards conflict, and the scans' artifacts say why. */
export async function contradictionsOf(
  cards: readonly Card[],
  findings: readonly ReportFinding[],
  { client, mission, cycle, chains, agentOf }: ReportContext,
): Promise<ReportContradiction[]> {
  const links = cards.flatMap((card) => card.links).filter(({ type }) => type === 'contradicts');
  if (links.length === 0) return [];
  const scans = [...chains.values()].map((chain) => CONTRADICTIONS.read(client, ...resultsAt(chain, 'scan')));
  const scanned = new Map(
    (await Promise.all(scans)).flatMap((list = []) => list.map((one) => [pairOf(one.card, one.other), one])),
  );
  const numbers = new Map(findings.map(({ card_id, number }) => [card_id, number]));
  const known = new Map(cards.map((card) => [card.id, card]));
  const stands = (card: Card | undefined): card is Card =>
    card !== undefined &&
    !card.retracted &&
    !card.withdrawn &&
    !(card.source?.mission_id === mission.id && (card.source.cycle ?? 0) > cycle);

  const contradictions: ReportContradiction[] = [];
  for (const [pair, { from, to, by }] of new Map(links.map((link) => [pairOf(link.from, link.to), link]))) {
    const sides = await Promise.all([from, to].map((id) => known.get(id) ?? unlessMissing(client.getCard(id))));
    if (!sides.every(stands)) continue;
    contradictions.push({
      verdict: scanned.get(pair)?.verdict ?? 'stated',
      reason: scanned.get(pair)?.reason,
      by: agentOf(by),
      sides: sides.map(({ id, content }) => ({ card_id: id, finding: numbers.get(id), content })),
    });
  }
  return contradictions;
}
