/** Gives a log to a successor who has agreed and holds it. */
import { SocietyError } from '../../errors.js';
import { type Did, shortDid } from '../../identity/did.js';
import { encode } from '../../protocol/codec.js';
import { blobsOf, type Head } from '../../protocol/commit.js';
import type { LogId } from '../../protocol/ids.js';
import type { AnswerTo, QueryOf } from '../../protocol/messages.js';
import { openSigned, type Signed, signOne } from '../../protocol/signed.js';
import { type Consent, consentSchema, hasDeputies } from '../../protocol/succession.js';
import { type Context, isTrusted } from '../context.js';
import type { Room } from '../room-loop.js';

/** A successor with much to fetch answers no request in time, and goes on fetching for the next. */
const HOLD_WAIT_MS = 60_000;
const PUBLISH_WAIT_MS = 10_000;
const ASK_AGAIN_MS = 200;

/** The successor's side: it catches up, fetches every blob, syncs its disk and signs for having done so. */
export async function answerHold(
  node: Context,
  room: Room,
  { log, seq }: QueryOf<'hold'>,
  from: Did,
): Promise<AnswerTo<'hold'>> {
  const { ledger, channel } = room;
  if ((ledger.logs.head(log)?.seq ?? -1) < seq)
    await (channel.neighbours.has(from) ? room.sync.with(from) : room.sync.catchUp());
  const head = ledger.logs.head(log);
  if (!head && ledger.logs.pruned(log)) return { objection: 'it has pruned the log' };
  if (!head || head.seq < seq) return {};
  if (!isTrusted(node, head.leader)) return { objection: 'it does not trust the leader' };
  const voters = ledger.logs.voters(log);
  if (hasDeputies(voters) && !isTrusted(node, voters[0] as Did)) return { objection: 'it does not trust the creator' };
  if (!(await room.exchange.fetchAll([...ledger.logs.bodiesFrom(log, 0)].flatMap(blobsOf), [from]))) return {};
  await node.store.flush();
  const consent: Consent = { by: node.identity.did, log, seq: head.seq, handover: head.handovers + 1 };
  return { consent: signOne(node.identity, 'consent', room.id, encode(consent)) };
}

/** The successor's word that it holds the log as it now stands, or nothing if it does not give it in time. */
async function held({ clock, watch }: Context, room: Room, log: LogId, successor: Did): Promise<Signed | undefined> {
  const { seq } = room.ledger.logs.head(log) as Head;
  for (
    const deadline = clock.monotonic() + HOLD_WAIT_MS;
    clock.monotonic() < deadline && room.presence.isLive(successor);
  ) {
    const { consent, objection } = (await room.channel.ask(successor, { type: 'hold', log, seq })) ?? {};
    if (objection)
      throw new SocietyError('not_authorized', `${shortDid(successor)} will not take over, because ${objection}.`);
    const word = consent && openSigned(consentSchema, consent, 'consent', room.id);
    if (word?.by === successor && word.log === log && word.seq >= seq) return consent;
    await watch.next(log, { timeoutMs: ASK_AGAIN_MS });
  }
  return undefined;
}

/** Resolves once the successor has the handover on its disk, after which this node is no longer needed. */
export async function handOver(node: Context, room: Room, log: LogId, successor: Did): Promise<void> {
  const { logs } = room.ledger;
  const { leader } = logs.head(log) as Head;
  const voters = logs.voters(log);
  const name = shortDid(successor);
  if (leader !== node.identity.did)
    throw new SocietyError('not_authorized', `Only the leader of ${log}, ${shortDid(leader)}, can hand it over.`);
  if (successor === leader) throw new SocietyError('invalid_input', `${name} leads ${log} already.`);
  if (hasDeputies(voters) && !voters.includes(successor)) {
    throw new SocietyError(
      'invalid_input',
      `${log} has deputies, so it can go only to one of its voters: ${voters.join(', ')}.`,
    );
  }

  const consent = await held(node, room, log, successor);
  if (!consent)
    throw new SocietyError('unavailable', `${name} is not in reach, or could not fetch ${log}. Nothing has changed.`);
  await room.caughtUp;
  await room.writer.write((batch) => {
    if (!room.raftGroups.leads(log))
      throw new SocietyError('unavailable', `This node is not leading ${log} just now. Nothing has changed.`);
    // No member could open a commit whose consent is for another handover, and the log would end there.
    if (openSigned(consentSchema, consent, 'consent', room.id)?.handover !== (logs.tip(log) as Head).handovers + 1)
      throw new SocietyError('unavailable', `${name} agreed to another handover of ${log}. Nothing has changed.`);
    batch.handOver(log, consent);
  });

  const isHandedOver = (): true | undefined => (logs.head(log)?.leader !== leader ? true : undefined);
  const isPublished = await node.watch.until(log, isHandedOver, { timeoutMs: PUBLISH_WAIT_MS });
  if (isPublished && logs.head(log)?.leader === successor && (await held(node, room, log, successor))) return;
  throw new SocietyError(
    'timeout',
    `The handover of ${log} is written, but ${name} has not confirmed it. Keep this node running, and check who leads.`,
  );
}
