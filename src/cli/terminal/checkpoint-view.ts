import { counted } from '../../protocol/counted.js';
import type { Checkpoint } from '../../rules/mission/checkpoint.js';
import { confidenceText } from '../../views/confidence-text.js';
import { shortId } from '../ids.js';
import { table } from './table.js';
import { oneLine, timestamp } from './text.js';

export function learntLines({ frontier, hypotheses }: Pick<Checkpoint, 'frontier' | 'hypotheses'>): string[] {
  const rows = hypotheses.map(({ id, status, confidence, statement }) => [
    id,
    status,
    confidenceText(confidence),
    statement,
  ]);
  return [
    ...(frontier.length > 0 ? ['', 'Frontier', ...frontier.map((lead) => `  - ${oneLine(lead)}`)] : []),
    ...(rows.length > 0 ? ['', 'Hypotheses', ...table(rows).map((line) => `  ${line}`)] : []),
  ];
}

export function checkpointLines(checkpoint: Checkpoint): string[] {
  const { missionId, cycle, knowledgeCards, timestamp: at } = checkpoint;
  return [
    `${shortId(missionId)} after cycle ${cycle}, at ${timestamp(at)}: ${counted(knowledgeCards, 'card')}`,
    ...learntLines(checkpoint),
  ];
}

export function checkpointTable(checkpoints: Checkpoint[]): string[] {
  const rows = checkpoints.map(({ cycle, timestamp: at, knowledgeCards, hypotheses, frontier }) => [
    String(cycle),
    timestamp(at),
    String(knowledgeCards),
    String(hypotheses.length),
    oneLine(frontier.join('; '), 70),
  ]);
  return table(rows, ['CYCLE', 'SAVED', 'CARDS', 'HYPOTHESES', 'FRONTIER']);
}
