/** A running handler's requests for approval. */
import { z } from 'zod';
import { SocietyError } from '../../../errors.js';
import type { WorkContext } from '../../../operations/engine.js';
import { parseInput } from '../../../operations/parse.js';
import { approvalIdOf, isGated, requestOf } from '../../../rules/chain/gates.js';
import { nameSchema } from '../../../rules/chain/plan.js';
import { grantKey } from '../../../rules/chain/records.js';
import { requireWithinLimit } from '../../../state/blobs.js';
import type { Host } from '../../room-loop.js';
import type { AttemptHandle } from './attempt-handle.js';
import { stopOnBug } from './bugs.js';

const ASK_AGAIN_MS = 1_000;

/** An attempt's slot at its worker, which it gives up while it waits for approval. */
export interface Slot {
  isSuspended(): boolean;
  suspend(): void;
  /** Resolves once the attempt has a slot again, or is aborted. */
  resume(): Promise<void>;
}

/** `requestApproval` for one run of a handler. Its calls are numbered, so that a retry's calls find their approvals. */
export function approvalRequester(
  host: Pick<Host, 'watch' | 'fail'>,
  handle: AttemptHandle,
  slot: Slot,
): WorkContext['requestApproval'] {
  const { room, attempt, secrets } = handle;
  const { signal } = attempt;
  let occurrences = 0;

  const awaitApproval = async (action: string, occurrence: number, text: string) => {
    const details = room.ledger.blobs.putText(secrets.mask(text));

    for (;;) {
      const doc = room.ledger.chain(handle.doc.id) ?? handle.doc;
      const node = doc.state.node(handle.node.id);
      const request = requestOf(doc.state, node, action, details, occurrence);
      const approval = doc.state.approvals.get(approvalIdOf(request));
      if (doc.state.step(node).status === 'skipped') {
        throw new SocietyError('denied', `"${node.id}" was skipped: ${doc.state.step(node).reason}.`);
      }
      // The approval may have been given while another agent held the step, and used by that agent.
      attempt.abortIfOver();
      signal.throwIfAborted();
      const hasLease = doc.state.running.has(grantKey(node.id, attempt.grant));
      const by = hasLease ? attempt.approverOf(doc, request) : undefined;
      if (by && !slot.isSuspended()) return by;
      if (by) {
        // The lease may be lost during the wait for a slot, so everything is checked again after it.
        await slot.resume();
        continue;
      }

      // Before the request is sent, since the commit that takes it may grant another step for this slot.
      slot.suspend();
      const isAsked = approval !== undefined && approval.status !== 'withdrawn';
      const wasHeard =
        isAsked ||
        (await handle.send({ type: 'ask', ...handle.answering, action, details, occurrence }).then(
          () => true,
          () => false,
        ));
      if (wasHeard && !isAsked) continue;
      // An abort ends the wait, and the next time round says why.
      await host.watch.next(doc.id, { signal, timeoutMs: wasHeard ? undefined : ASK_AGAIN_MS }).catch((error) => {
        if (!signal.aborted) throw error;
      });
    }
  };

  return async (named, what = '') => {
    const { action } = parseInput(z.object({ action: nameSchema }), { action: named });
    if (!isGated(attempt.authority.gates, action)) return { approved: true };
    const occurrence = ++occurrences;
    const text = typeof what === 'string' ? what : JSON.stringify(what, undefined, 2);
    requireWithinLimit('The request', Buffer.byteLength(text));
    return { approved: true, by: await awaitApproval(action, occurrence, text).catch(stopOnBug(host, signal)) };
  };
}
