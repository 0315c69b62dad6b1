/** Gives a log to a successor who has agreed and holds it. */
import { SocietyError } from '../../errors.js';
import { type Did, shortDid } from '../../identity/did.js';
import type { Head } from '../../protocol/commit.js';
import { missingFeatures, namedFeatures } from '../../protocol/features.js';
import type { LogId } from '../../protocol/ids.js';
import type { Signed } from '../../protocol/signed.js';
import { consentSchema, hasDeputies } from '../../protocol/succession.js';
import type { Room } from '../room.js';
import { type Service, untilRecovered } from './service.js';

/** A successor with much to fetch lets a request time out and keeps fetching, so it is asked again for this long. */
const HOLD_WAIT_MS = 60_000;
const COMMIT_WAIT_MS = 10_000;
const ASK_AGAIN_MS = 200;

/** The successor's signed consent, given once it has the whole log. Returns nothing if that does not come in time. */
async function held(
  { clock, watch, self }: Service,
  room: Room,
  log: LogId,
  successor: Did,
): Promise<Signed | undefined> {
  const { logs } = room.ledger;
  const wanted = logs.head(log) as Head;
  for (
    const deadline = clock.monotonic() + HOLD_WAIT_MS;
    clock.monotonic() < deadline && room.presence.isLive(successor);
  ) {
    // The resolution of a fork can leave the log shorter.
    const seq = Math.min(wanted.seq, (logs.head(log) ?? wanted).seq);
    const { consent, hash, objection } = (await room.ask(successor, { type: 'hold', log, seq })) ?? {};
    if (objection)
      throw new SocietyError('not_authorized', `${shortDid(successor)} will not take over, because ${objection}.`);
    const word = consent && room.signer.open(consentSchema, 'consent', consent);
    if (word?.by === successor && word.log === log && word.seq >= seq) {
      // A later leader's branch wins any fork, so a restored leader must first get whatever else the successor has.
      const isOnOwnBranch = hash === undefined || hash === logs.hashAt(log, word.seq);
      if (isOnOwnBranch || wanted.leader !== self.did) return consent;
    }
    await watch.next(log, { timeoutMs: ASK_AGAIN_MS });
  }
  return undefined;
}

/** Resolves once the successor has the handover on its disk, after which this node is no longer needed. */
export async function handOver(node: Service, room: Room, log: LogId, successor: Did): Promise<void> {
  const { logs } = room.ledger;
  const { leader } = logs.head(log) as Head;
  const voters = logs.voters(log);
  const name = shortDid(successor);
  if (leader !== node.self.did)
    throw new SocietyError('not_authorized', `Only the leader of ${log}, ${shortDid(leader)}, can hand it over.`);
  if (successor === leader) throw new SocietyError('invalid_input', `${name} leads ${log} already.`);
  if (hasDeputies(voters) && !voters.includes(successor)) {
    throw new SocietyError(
      'invalid_input',
      `${log} has deputies, so it can go only to one of its voters: ${voters.join(', ')}.`,
    );
  }
  const beat = [...room.presence.members()].find(({ by }) => by === successor);
  const missing = beat ? missingFeatures(room.ledger.requirements.of(log), beat.features) : [];
  if (missing.length > 0) {
    const message = `${name} lacks ${namedFeatures(missing)}, which ${log} requires. Upgrade it, or choose another.`;
    throw new SocietyError('upgrade_needed', message);
  }

  const consent = await held(node, room, log, successor);
  if (!consent)
    throw new SocietyError('unavailable', `${name} is not in reach, or could not fetch ${log}. Nothing has changed.`);
  await untilRecovered(node, room);
  await room.submit('handOver', log, consent);

  const isHandedOver = (): true | undefined => (logs.head(log)?.leader !== leader ? true : undefined);
  const isCommitted = await node.watch.until(log, isHandedOver, { timeoutMs: COMMIT_WAIT_MS });
  if (isCommitted && logs.head(log)?.leader === successor && (await held(node, room, log, successor))) return;
  throw new SocietyError(
    'timeout',
    `The handover of ${log} is written, but ${name} has not confirmed it. Keep this node running, and check who leads.`,
  );
}
