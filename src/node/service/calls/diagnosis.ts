import type { Did } from '../../../identity/did.js';
import type { Finding } from '../../../operations/rooms.js';
import { tagOf, topicOf } from '../../../protocol/room.js';
import {
  addressFindings,
  failureFinding,
  type RoomFacts,
  roomFindings,
  withoutForegone,
} from '../../../views/diagnosis.js';
import { gapWarning, restoredWarning } from '../../../views/restored.js';
import { stuckFindings } from '../../../views/stuck.js';
import { twinWarning } from '../../../views/twins.js';
import type { Room } from '../../room.js';
import { trusts } from '../../shared/self.js';
import type { Calls, Service } from '../service.js';
import { upgradesIn } from '../upgrades.js';
import { stuckIn } from './upkeep.js';

function factsOf(node: Service, room: Room): RoomFacts {
  const { did: self } = node.self;
  const peers = [...room.presence.members()]
    .filter(({ by }) => by !== self)
    .map(({ by, name, trust }) => {
      const theirs = trusts(by, trust, self) ? undefined : ('theirs' as const);
      return { did: by, name, distrust: room.self.trusts(by) ? theirs : ('ours' as const) };
    });
  return {
    name: node.rooms.choice.nameOf(room),
    isPrivate: room.key.origin !== undefined,
    topic: topicOf(tagOf(room.id)),
    peers,
    shutOut: room.shutOut,
    hasLeads: node.self.settings.peers.length > 0 || room.isDialling || node.rooms.hasInviteAddresses(room),
  };
}

/** A node's own room is expected to be empty, so it is reported on only if there is no other. */
function roomsWorthChecking({ rooms }: Service): Room[] {
  const shared = rooms.all.filter((room) => rooms.isShared(room));
  return shared.length > 0 ? shared : rooms.all;
}

export const diagnosisCalls = {
  async diagnose(node) {
    const upgrades = await Promise.all(node.rooms.all.map((room) => upgradesIn(node.self, room)));
    const reach = node.network.reach();
    const rooms = roomsWorthChecking(node).map((room) => factsOf(node, room));
    const names = new Map<Did | undefined, string | undefined>(node.rooms.all.flatMap((room) => [...room.members()]));
    const live = new Set<Did | undefined>(rooms.flatMap(({ peers }) => peers.map(({ did }) => did)));
    const level = rooms.some(({ peers }) => peers.length === 0) ? 'problem' : 'warning';

    const findings: Finding[] = [
      ...node.self.twins.live.map((twin): Finding => ({ level: 'problem', ...twinWarning(twin) })),
      ...addressFindings(node.network.addresses(), reach),
      ...rooms.flatMap((room) => roomFindings(room, reach)),
      ...node.rooms.all
        .filter(({ ledger }) => ledger.isRestored && !ledger.isHeld)
        .map((room): Finding => ({ level: 'warning', ...restoredWarning(node.rooms.choice.nameOf(room)) })),
      ...node.rooms.all.flatMap(({ ledger }) =>
        ledger.gaps.all.map((gap): Finding => ({ level: 'problem', ...gapWarning(gap, ledger.logs) })),
      ),
      ...upgrades.flat(),
      // A member that is heard through the others needs no connection of its own.
      ...withoutForegone(reach.failures)
        .filter(({ peer }) => !live.has(peer))
        .map((failure) => failureFinding(failure, names.get(failure.peer), level)),
      ...stuckFindings(stuckIn(node)),
    ];
    return {
      ok: findings.every((finding) => finding.level !== 'problem'),
      findings,
      connections: reach.connections.map(({ peer, address, isRelayed }) => ({
        did: peer,
        name: names.get(peer),
        address,
        relayed: isRelayed,
      })),
    };
  },
} satisfies Partial<Calls>;
