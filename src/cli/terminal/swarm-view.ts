import { shortDid } from '../../identity/did.js';
import type { AgentReputation, SwarmAgent, SwarmStatus } from '../../operations/swarm.js';
import { counted } from '../../protocol/counted.js';
import { reputationText } from '../../views/confidence-text.js';
import { spentText } from '../../views/spent-text.js';
import { shortId } from '../ids.js';
import type { NameOf } from './status.js';
import { table } from './table.js';
import { oneLine, timestamp } from './text.js';

const EVIDENCE_SHOWN = 15;

function noteOn({ self, health, lastSeenAt, failing, cappedUntil }: SwarmAgent): string {
  if (health === 'failing') return `its last ${failing?.failures} attempts failed`;
  if (cappedUntil !== undefined) return `at its daily limit until ${timestamp(cappedUntil)}`;
  return self || health === 'healthy' ? '' : `last seen ${timestamp(lastSeenAt)}`;
}

export function swarmLines({ agents, totals }: SwarmStatus): string[] {
  const rows = agents
    .toSorted((a, b) => Number(b.self) - Number(a.self) || a.name.localeCompare(b.name))
    .map((agent) => [
      agent.self ? `${agent.name} (this node)` : agent.name,
      shortDid(agent.did),
      agent.health,
      agent.role ?? '-',
      `${agent.holding}/${agent.concurrency}`,
      reputationText(agent.reputation),
      spentText(agent) ?? '-',
      agent.capabilities.join(', '),
      noteOn(agent),
    ]);
  const healths = Object.entries(totals.health).flatMap(([health, count]) => (count > 0 ? `${count} ${health}` : []));
  return [
    ...table(rows, ['NAME', 'DID', 'HEALTH', 'ROLE', 'STEPS', 'REPUTATION', 'SPENT', 'CAPABILITIES', '']),
    '',
    `${counted(totals.agents, 'agent')}: ${healths.join(', ')}. ${counted(totals.holding, 'step')} held, ${counted(totals.concurrency, 'worker slot')}.`,
  ];
}

export function reputationLines(reputation: AgentReputation, nameOf: NameOf, showsAll: boolean): string[] {
  const { did, score, good, bad, capabilities, evidence } = reputation;
  const headline = oneLine(`${nameOf(did)} has ${reputationText(score)}, as this node sees it`);
  if (evidence.length === 0) return [`${headline}: there is no evidence for or against it.`];

  const byCapability = capabilities.map((one) => [one.capability, reputationText(one.score), String(one.attempts)]);
  const shown = showsAll ? evidence : evidence.slice(-EVIDENCE_SHOWN);
  const rows = shown.map(({ time, outcome, weight, step_id, chain_id, hearsay, leader }) => [
    timestamp(time),
    outcome,
    `${weight > 0 ? '+' : ''}${weight.toFixed(2)}`,
    oneLine(step_id, 40),
    shortId(chain_id),
    hearsay ? `on the word of ${nameOf(leader)}` : '',
  ]);
  return [
    `${headline}: ${good.toFixed(2)} for and ${bad.toFixed(2)} against, fading with time toward 0.50.`,
    ...(byCapability.length > 0 ? ['', ...table(byCapability, ['CAPABILITY', 'SCORE', 'ATTEMPTS'])] : []),
    '',
    ...table(rows, ['TIME', 'OUTCOME', 'WEIGHT', 'STEP', 'CHAIN', '']),
    ...(shown.length < evidence.length
      ? [`--all lists ${counted(evidence.length - shown.length, 'earlier outcome')} too.`]
      : []),
  ];
}
