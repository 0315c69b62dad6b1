/** A running handler's requests for approval. */
import { z } from 'zod';
import type { WorkContext } from '../../../operations/engine.js';
import { parseInput } from '../../../operations/parse.js';
import { approvalIdOf, isGated, requestOf } from '../../../rules/chain/gates.js';
import { nameSchema } from '../../../rules/chain/plan.js';
import { requireWithinLimit } from '../../../state/blobs.js';
import type { Host } from '../../room-loop.js';
import type { AttemptHandle } from './attempt-handle.js';
import { stopOnBug } from './bugs.js';
import { type Slot, waitForPerson } from './waiting.js';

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
    const neverFinal = (): boolean => false;
    return waitForPerson(host, handle, slot, neverFinal, (doc) => {
      const request = requestOf(doc.state, doc.state.node(handle.node.id), action, details, occurrence);
      const status = doc.state.approvals.get(approvalIdOf(request))?.status ?? 'withdrawn';
      if (status !== 'withdrawn') return { reply: attempt.approverOf(doc, request) };
      return { request: { type: 'ask', ...handle.answering, action, details, occurrence } };
    });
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
