/** Finds the chain that this node has already summoned with a key. */
import { SocietyError } from '../../../errors.js';
import type { Hash } from '../../../protocol/codec.js';
import type { LogId } from '../../../protocol/ids.js';
import type { Room } from '../../room.js';
import { TOPICS } from '../../shared/watch.js';
import { type Service, untilRecovered } from '../service.js';

/** How long a restored node waits for a member to return the chains that it may have lost. */
const CONFIRMATION_MS = 10_000;

/** Undefined only if the key is known to be unused in `room`, where a new chain would go. */
export async function chainWithKey(node: Service, key: Hash, room: Room): Promise<LogId | undefined> {
  const find = (): LogId | undefined => node.rooms.all.map(({ ledger }) => ledger.keys.get(key)).find(Boolean);
  if (find()) return find();
  await untilRecovered(node, room);
  const isKnown = (): true | undefined => find() !== undefined || !room.ledger.isRestored || undefined;
  if (await node.watch.until(TOPICS.recovery, isKnown, { timeoutMs: CONFIRMATION_MS })) return find();
  throw new SocietyError(
    'unavailable',
    'This node was restored, and no member has yet told it whether it has used this key. ' +
      'Try again when one is back, or go on without them: society-node recover',
  );
}
