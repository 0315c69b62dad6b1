import { SocietyError } from '../../../errors.js';
import { type Did, shortDid } from '../../../identity/did.js';
import type { Warning } from '../../../operations/shapes.js';
import type { Leadership } from '../../../operations/status.js';
import type { Head } from '../../../protocol/commit.js';
import { kindOf, type LogId, MAIN_DOC, parseDocId } from '../../../protocol/ids.js';
import { hasDeputies } from '../../../protocol/succession.js';
import { oldestFirst } from '../../../state/parked-record.js';
import { describeOutdatedVoters, isMajorityInReach } from '../../../views/chain.js';
import type { Room } from '../../room.js';
import { handOver } from '../handover.js';
import { type Calls, lookFor, refuseIfPruned, type Service } from '../service.js';
import { refuseIfUnsupported } from '../upgrades.js';

const MAJORITY_WAIT_MS = 5_000;

function leadershipOf(room: Room, log: LogId): Leadership {
  const { leader, term } = room.ledger.logs.head(log) as Head;
  const voters = room.ledger.logs.voters(log);
  return {
    id: log,
    leader,
    term,
    voters: hasDeputies(voters) ? [...voters] : [leader],
    majority: isMajorityInReach(room, log),
  };
}

export function leadershipsIn(room: Room): Leadership[] {
  return [...room.ledger.unfinishedLogs()].sort(oldestFirst).map(({ head }) => leadershipOf(room, head.log));
}

const awaitsMajority = ({ ledger }: Room, log: LogId): boolean =>
  hasDeputies(ledger.logs.voters(log)) && ledger.stateOf(log) === 'candidate';

/** Waits for a majority of a new log's voters to store it, and warns if none does. */
export async function deputyWarnings({ watch }: Service, room: Room, log: LogId): Promise<Warning[]> {
  if (awaitsMajority(room, log))
    await watch.until(log, () => !awaitsMajority(room, log) || undefined, { timeoutMs: MAJORITY_WAIT_MS });
  return majorityWarnings(room, log);
}

export function majorityWarnings(room: Room, log: LogId): Warning[] {
  if (!awaitsMajority(room, log)) return [];
  const voters = room.ledger.logs.voters(log);
  const absent = voters.filter((voter) => !room.presence.isLive(voter)).map(shortDid);
  return [
    {
      code: 'no_majority',
      message: `No majority of its voters has stored it, so it waits${absent.length > 0 ? `; ${absent.join(' and ')} are not in the room` : ''}.${describeOutdatedVoters(room, log)}`,
      remedy: 'Start the deputies in this room, and have them trust this node.',
    },
  ];
}

export const leadershipCalls = {
  async handOver(node, { id, did }) {
    const { log, name } = parseDocId(id) ?? {};
    if (log && name !== MAIN_DOC)
      throw new SocietyError('invalid_input', `${id} is a cycle, and goes with its mission. Hand over ${log}.`);
    const room =
      log && kindOf(log) !== 'agent'
        ? await lookFor(node, () => node.rooms.all.find(({ ledger }) => ledger.logs.head(log)))
        : undefined;
    if (!room) refuseIfPruned(node, id);
    if (!log || !room) throw new SocietyError('not_found', `There is no chain or mission ${id} in this node's rooms.`);
    refuseIfUnsupported([room], id);
    await handOver(node, room, log, did as Did);
    return leadershipOf(room, log);
  },
} satisfies Partial<Calls>;
