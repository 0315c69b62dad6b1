/** Who must upgrade, and for what. It is decided by features alone: version numbers are only shown. */
import { type Did, shortDid } from '../identity/did.js';
import type { Finding } from '../operations/rooms.js';
import { counted } from '../protocol/counted.js';
import { missingFeatures, namedFeatures } from '../protocol/features.js';
import type { LogId } from '../protocol/ids.js';
import type { Beat } from '../protocol/messages.js';
import type { UnreadLog } from '../state/requirements.js';

const CODE = 'must_upgrade';

export interface RequiringLog {
  readonly log: LogId;
  readonly requires: readonly string[];
  readonly voters: readonly Did[];
}

const firstOf = ([first, ...rest]: readonly { log: LogId }[]): string =>
  rest.length > 0 ? `${first?.log} and ${counted(rest.length, 'other log')}` : `${first?.log}`;

export function ownUpgradeFindings(room: string, unread: readonly UnreadLog[]): Finding[] {
  const lacking = unread.filter(({ missing }) => missing.length > 0);
  if (lacking.length === 0) return [];
  const missing = namedFeatures([...new Set(lacking.flatMap(({ missing }) => missing))]);
  return [
    {
      level: 'problem',
      code: CODE,
      message: `This node must upgrade: it lacks ${missing}, so it only stores and forwards ${firstOf(lacking)} in "${room}".`,
      remedy: 'Install a later release of society-node, and restart.',
    },
  ];
}

/** A member that lacks a feature is named only while unfinished work requires it. It is a problem if that member votes. */
export function peerUpgradeFindings(
  room: string,
  { by, name, version, features = [] }: Beat,
  unfinished: readonly RequiringLog[],
): Finding[] {
  const who = `${name} (${shortDid(by)}) must upgrade`;
  const remedy = 'Install a later release of society-node there, and restart it.';
  if (features.length === 0) {
    const message = `${who}: its release announces no features, and is too old to share "${room}" with this one.`;
    return [{ level: 'problem', code: CODE, message, remedy }];
  }
  const closed = unfinished.filter(({ requires }) => missingFeatures(requires, features).length > 0);
  if (closed.length === 0) return [];
  const missing = missingFeatures([...new Set(closed.flatMap(({ requires }) => requires))], features);
  const message = `${who}: ${version ?? 'its release'} lacks ${namedFeatures(missing)}, so it takes no part in ${firstOf(closed)} in "${room}".`;
  const level = closed.some(({ voters }) => voters.includes(by)) ? 'problem' : 'warning';
  return [{ level, code: CODE, message, remedy }];
}
