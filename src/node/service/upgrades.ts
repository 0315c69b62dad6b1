/** What the operations say about logs that need a feature which this node, or another member, lacks. */
import { SocietyError } from '../../errors.js';
import type { Finding } from '../../operations/rooms.js';
import { namedFeatures } from '../../protocol/features.js';
import { parseDocId } from '../../protocol/ids.js';
import { ownUpgradeFindings, peerUpgradeFindings } from '../../views/upgrades.js';
import type { Room } from '../room.js';
import type { Self } from '../shared/self.js';

export function refuseIfUnsupported(rooms: readonly Room[], id: string): void {
  const log = parseDocId(id)?.log;
  const missing = log ? rooms.flatMap(({ ledger }) => ledger.requirements.missing(log)) : [];
  if (missing.length === 0) return;
  throw new SocietyError(
    'upgrade_needed',
    `${id} requires ${namedFeatures(missing)}, which this node lacks. Upgrade society-node, or use another member.`,
  );
}

/** Only a trusted leader's log counts, or any member could tell this node to upgrade. */
export async function ownUpgradesIn(self: Self, { ledger, key }: Room): Promise<Finding[]> {
  const unread = await ledger.requirements.unread();
  const trusted = unread.filter(({ log }) => {
    const leader = ledger.leaderOf(log);
    return leader && self.trusts(leader);
  });
  return ownUpgradeFindings(key.name, trusted);
}

export async function upgradesIn(self: Self, room: Room): Promise<Finding[]> {
  const { ledger, presence, key } = room;
  const unfinished = [...ledger.unfinishedLogs()]
    .map(({ head: { log }, roles: { requires, voters } }) => ({ log, requires, voters }))
    .filter(({ requires }) => requires.length > 0);
  const peers = [...presence.members()].filter(({ by }) => by !== self.did);
  return [
    ...(await ownUpgradesIn(self, room)),
    ...peers.flatMap((beat) => peerUpgradeFindings(key.name, beat, unfinished)),
  ];
}
