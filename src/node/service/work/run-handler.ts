/** Runs a `work` handler on one held step, and delivers whatever comes of it. */
import { z } from 'zod';
import { messageOf } from '../../../errors.js';
import type { WorkHandler } from '../../../operations/engine.js';
import { parseInput } from '../../../operations/parse.js';
import { type Receipt, resultSchema, verdictSchema } from '../../../operations/shapes.js';
import { FEWER_INPUTS, isStringTooLong, tooLargeToDeliver } from '../../../operations/too-large.js';
import type { Refusal } from '../../../protocol/act.js';
import { compiled, safeParse } from '../../../protocol/codec.js';
import { type Intent, type Usage, usageShape } from '../../../protocol/intents.js';
import { isReview } from '../../../rules/chain/graph.js';
import type { Context } from '../../context.js';
import type { RunningAttempt } from '../../worker/attempt.js';
import { heldStepView } from '../views/held-step.js';
import { approvalRequester, type Slot } from './approvals.js';

/** A step that ends sooner goes straight from `claimed` to its result, which saves a commit. */
const ANNOUNCE_START_AFTER_MS = 50;
const ERROR_CHARS_KEPT = 20_000;

/** What an answer says that it used up is spent, whatever else is wrong with it. */
const usageIn = (answer: unknown): Usage => safeParse(z.object(usageShape), answer).data ?? {};

function failure(holding: RunningAttempt, error: unknown, answer: unknown): Intent {
  const cause = isStringTooLong(error)
    ? tooLargeToDeliver(`"${holding.node.id}" with its inputs`, FEWER_INPUTS)
    : error;
  return holding.resultIntent({
    status: 'failed',
    memo: holding.room.secrets.mask(messageOf(cause)).slice(0, ERROR_CHARS_KEPT),
    artifacts: [],
    ...usageIn(answer),
  });
}

function intentOf(holding: RunningAttempt, outcome: unknown): Intent {
  const fields = typeof outcome === 'object' && outcome !== null ? outcome : undefined;
  if (fields && 'decision' in fields) return holding.verdictIntent(parseInput(verdictSchema, fields));
  const isFailure = fields && 'status' in fields && fields.status === 'failed';
  if (isReview(holding.node) && !isFailure) {
    throw new Error(
      'The review gave no verdict. Return {decision: "approve" | "reject" | "request_revision", feedback}.',
    );
  }
  if (!fields && typeof outcome !== 'string')
    throw new Error(`The handler returned ${outcome}. Return a string or a result.`);
  return holding.resultIntent(parseInput(compiled(resultSchema), fields ?? { memo: outcome }));
}

/** An answer that cannot be sent, or that the leader finds fault with, becomes a failed attempt that says why. */
function deliver(holding: RunningAttempt, intent: Intent): void {
  const onRefused = ({ code, message }: Refusal): void => {
    if (code === 'not_holder') holding.abort('another attempt has taken its place');
    else holding.send(failure(holding, message, intent)).catch(() => {});
  };
  holding.send(intent, onRefused).catch((error) => error.code === 'too_large' && onRefused(error));
}

export function reportLost(holding: RunningAttempt): Promise<Receipt> {
  holding.abort('its worker was lost');
  return holding.send({ type: 'release', ...holding.answering, cause: 'lost' });
}

export async function runHandler(
  node: Pick<Context, 'clock' | 'watch' | 'cards'>,
  holding: RunningAttempt,
  handler: WorkHandler,
  slot: Slot,
): Promise<void> {
  const { signal } = holding;
  const cancelStart = node.clock.after(ANNOUNCE_START_AFTER_MS, () => {
    if (!signal.aborted) holding.send({ type: 'start', ...holding.answering }).catch(() => {});
  });

  let outcome: unknown;
  let intent: Intent;
  try {
    const step = await heldStepView(node, holding.room, holding.doc, holding.node);
    signal.throwIfAborted();
    outcome = await handler(step, { signal, requestApproval: approvalRequester(holding, node.watch, slot) });
    signal.throwIfAborted();
    intent = intentOf(holding, outcome);
  } catch (error) {
    if (signal.aborted) return void holding.room.outbox.reportUsage(holding.ref, usageIn(outcome));
    intent = failure(holding, error, outcome);
  } finally {
    cancelStart();
  }

  deliver(holding, intent);
}
