/** The worker's side of a gate. It takes no leader's word for an approval, and looks at the signatures itself. */

import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { SocietyError } from '../../../errors.js';
import type { Did } from '../../../identity/did.js';
import type { WorkContext } from '../../../operations/engine.js';
import { parseInput } from '../../../operations/parse.js';
import { safeParse } from '../../../protocol/codec.js';
import { intentSchema } from '../../../protocol/intents.js';
import { approvalIdOf, gateOf, isGated, type Request, requestOf } from '../../../rules/chain/gates.js';
import type { StepNode } from '../../../rules/chain/graph.js';
import { nameSchema } from '../../../rules/chain/plan.js';
import { grantKey, type ResultRecord } from '../../../rules/chain/records.js';
import { requireWithinLimit } from '../../../state/blobs.js';
import type { ChainDoc } from '../../../state/doc.js';
import type { Room } from '../../room-loop.js';
import type { Watch } from '../../shared/watch.js';
import type { RunningAttempt } from '../../worker/attempt.js';

const ASK_AGAIN_MS = 1_000;

function isAsSigned({ ledger }: Room, doc: ChainDoc, { act, memo, artifacts, findings }: ResultRecord): boolean {
  const intent = safeParse(intentSchema, ledger.logs.act(doc.log, act)?.intent).data;
  if (intent?.type === 'review')
    return isDeepStrictEqual([intent.feedback, [], undefined], [memo, artifacts, findings]);
  return (
    intent?.type === 'submit' &&
    isDeepStrictEqual([intent.memo, intent.artifacts, intent.findings], [memo, artifacts, findings])
  );
}

/** Who signed for this very request, given the inputs that this node would act on. */
function approverOf(room: Room, doc: ChainDoc, node: StepNode, request: Request): Did | undefined {
  const id = approvalIdOf(request);
  const claimed = doc.state.approvals.get(id)?.act;
  const act = claimed === undefined ? undefined : room.ledger.logs.act(doc.log, claimed);
  if (act?.intent.type !== 'approve' || act.intent.approval !== id) return undefined;
  const isSound = doc.state.inputResults(node).every((result) => isAsSigned(room, doc, result));
  return isSound && doc.state.charter.approvers.includes(act.by) ? act.by : undefined;
}

export function hasPassedGate(room: Room, doc: ChainDoc, node: StepNode): boolean {
  const gate = gateOf(doc.state, node);
  return !gate || approverOf(room, doc, node, gate) !== undefined;
}

/** An attempt's slot at its worker, which it gives up while it waits for approval. */
export interface Slot {
  isSuspended(): boolean;
  suspend(): void;
  /** Resolves once the attempt has a slot again, or is aborted. */
  resume(): Promise<void>;
}

/** `requestApproval` for one run of a handler. Its calls are numbered, so that a retry's calls find their approvals. */
export function approvalRequester(holding: RunningAttempt, watch: Watch, slot: Slot): WorkContext['requestApproval'] {
  const { room, signal } = holding;
  let occurrences = 0;

  return async (named, what = '') => {
    const { action } = parseInput(z.object({ action: nameSchema }), { action: named });
    if (!isGated(holding.doc.state.charter.gates, action)) return { approved: true };
    const occurrence = ++occurrences;
    const text = typeof what === 'string' ? what : JSON.stringify(what, undefined, 2);
    requireWithinLimit('The request', Buffer.byteLength(text));
    const details = room.ledger.blobs.putText(room.secrets.mask(text));

    for (;;) {
      const doc = room.ledger.chain(holding.doc.id) ?? holding.doc;
      const node = doc.state.node(holding.node.id);
      const request = requestOf(doc.state, node, action, details, occurrence);
      const approval = doc.state.approvals.get(approvalIdOf(request));
      if (doc.state.step(node).status === 'skipped') {
        throw new SocietyError('denied', `"${node.id}" was skipped: ${doc.state.step(node).reason}.`);
      }
      // The approval may have been given while another agent held the step, and used by that agent.
      holding.abortIfOver();
      signal.throwIfAborted();
      const hasLease = doc.state.running.has(grantKey(node.id, holding.grant));
      const by = hasLease ? approverOf(room, doc, node, request) : undefined;
      if (by && !slot.isSuspended()) return { approved: true, by };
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
        (await holding.send({ type: 'ask', ...holding.answering, action, details, occurrence }).then(
          () => true,
          () => false,
        ));
      if (wasHeard && !isAsked) continue;
      // An abort ends the wait, and the next time round says why.
      await watch.next(doc.id, { signal, timeoutMs: wasHeard ? undefined : ASK_AGAIN_MS }).catch((error) => {
        if (!signal.aborted) throw error;
      });
    }
  };
}
