/** How a running handler waits for an approval or an answer. */
import { SocietyError } from '../../../errors.js';
import type { Intent } from '../../../protocol/intents.js';
import { grantKey } from '../../../rules/chain/records.js';
import type { ChainDoc } from '../../../state/doc.js';
import type { Host } from '../../room-loop.js';
import type { AttemptHandle } from './attempt-handle.js';

const ASK_AGAIN_MS = 1_000;

/** An attempt's slot at its worker, which it gives up while it waits for a person. */
export interface Slot {
  isSuspended(): boolean;
  suspend(): void;
  /** Resolves once the attempt has a slot again, or is aborted. */
  resume(): Promise<void>;
}

/** What the doc shows: the person's signed `reply`, or a `request` that the leader has yet to take, or neither. */
type Look<Reply> = (doc: ChainDoc) => { reply?: Reply; request?: Intent };

/** The request is sent again until the leader takes it, or gives a refusal that `isFinal`. */
export async function waitForPerson<Reply>(
  host: Pick<Host, 'watch'>,
  handle: AttemptHandle,
  slot: Slot,
  isFinal: (refusal: unknown) => boolean,
  look: Look<Reply>,
): Promise<Reply> {
  const { room, attempt } = handle;
  const { signal } = attempt;
  for (;;) {
    const doc = room.ledger.chain(handle.doc.id) ?? handle.doc;
    const node = doc.state.graph.get(handle.node.id);
    const step = node && doc.state.step(node);
    if (step?.status === 'skipped')
      throw new SocietyError('denied', `"${handle.node.id}" was skipped: ${step.reason}.`);
    // An approval may have been given while another agent held the step, and used by that agent.
    attempt.abortIfOver();
    signal.throwIfAborted();
    const { reply, request } = look(doc);
    if (reply !== undefined && doc.state.running.has(grantKey(handle.node.id, attempt.grant))) {
      if (!slot.isSuspended()) return reply;
      // The lease may be lost during the wait for a slot, so everything is checked again after it.
      await slot.resume();
      continue;
    }

    // Before the request is sent, since the commit that takes it may grant another step for this slot.
    slot.suspend();
    try {
      if (request) await handle.send(request);
    } catch (refusal) {
      if (isFinal(refusal)) {
        if (slot.isSuspended() && !signal.aborted) await slot.resume();
        throw refusal;
      }
      await nextChange(host, doc, signal, ASK_AGAIN_MS);
    }
    if (!request) await nextChange(host, doc, signal);
  }
}

/** An abort ends the wait, and the next look at the attempt says why. */
async function nextChange(
  host: Pick<Host, 'watch'>,
  doc: ChainDoc,
  signal: AbortSignal,
  timeoutMs?: number,
): Promise<void> {
  await host.watch.next(doc.id, { signal, timeoutMs }).catch((error) => {
    if (!signal.aborted) throw error;
  });
}
