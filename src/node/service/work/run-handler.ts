/** Runs a `work` handler on one held step, and delivers whatever comes of it. */

import { z } from 'zod';
import { messageOf } from '../../../errors.js';
import { usageIn, type WorkHandler } from '../../../operations/engine.js';
import { parseInput } from '../../../operations/parse.js';
import { resultSchema, verdictSchema } from '../../../operations/shapes.js';
import { FEWER_INPUTS, isStringTooLong, tooLargeToDeliver } from '../../../operations/too-large.js';
import { compiled } from '../../../protocol/codec.js';
import type { Intent } from '../../../protocol/intents.js';
import { isReview } from '../../../rules/chain/graph.js';
import type { Host } from '../../room-loop.js';
import { approvalRequester } from './approvals.js';
import type { AttemptHandle } from './attempt-handle.js';
import { AttemptLog } from './attempt-log.js';
import { stopOnBug } from './bugs.js';
import { readHeldStep } from './held-step.js';
import { questionAsker } from './questions.js';
import type { Slot } from './waiting.js';

/** A step that ends sooner goes straight from `claimed` to its result, which saves a commit. */
const ANNOUNCE_START_AFTER_MS = 50;
const ERROR_CHARS_KEPT = 20_000;

/** Zod cannot compile a recursive schema, which that of added steps is. Most results add none. */
const resultWithoutSteps = resultSchema.extend({ steps: z.undefined().optional() });

function failure(handle: AttemptHandle, error: unknown, answer: unknown): Intent {
  const cause = isStringTooLong(error) ? tooLargeToDeliver(`"${handle.node.id}" with its inputs`, FEWER_INPUTS) : error;
  return handle.resultIntent({
    status: 'failed',
    memo: handle.secrets.mask(messageOf(cause)).slice(0, ERROR_CHARS_KEPT),
    artifacts: [],
    ...usageIn(answer),
  });
}

function parseOutcome(handle: AttemptHandle, outcome: unknown) {
  const fields = typeof outcome === 'object' && outcome !== null ? outcome : undefined;
  if (fields && 'decision' in fields) return parseInput(verdictSchema, fields);
  const isUnfinished = fields && 'status' in fields && (fields.status === 'failed' || fields.status === 'needs_input');
  if (isReview(handle.node) && !isUnfinished) {
    throw new Error(
      'The review gave no verdict. Return {decision: "approve" | "reject" | "request_revision", feedback}.',
    );
  }
  if (!fields && typeof outcome !== 'string')
    throw new Error(`The handler returned ${outcome}. Return a string or a result.`);
  return parseInput(
    fields && 'steps' in fields ? resultSchema : compiled(resultWithoutSteps),
    fields ?? { memo: outcome },
  );
}

function intentOf(handle: AttemptHandle, outcome: unknown, onError: (error: unknown) => never): Intent {
  const answer = parseOutcome(handle, outcome);
  try {
    return 'decision' in answer ? handle.verdictIntent(answer) : handle.answerIntent(answer);
  } catch (error) {
    return onError(error);
  }
}

/** An answer that is too large, or that the leader finds fault with, becomes a failed attempt that says why. */
function deliver(handle: AttemptHandle, output: AttemptLog, intent: Intent): void {
  handle.room.post('act', handle.doc, output.attachTo(intent), ({ code, message }) =>
    code === 'not_holder'
      ? void handle.attempt.abort('another attempt has taken its place')
      : output.attachTo(failure(handle, message, intent)),
  );
}

export async function runHandler(
  node: Pick<Host, 'clock' | 'watch' | 'fileStore' | 'fail'>,
  handle: AttemptHandle,
  handler: WorkHandler,
  slot: Slot,
): Promise<void> {
  const { signal } = handle.attempt;
  const onError = stopOnBug(node, signal);
  const cancelStart = node.clock.after(ANNOUNCE_START_AFTER_MS, () => {
    if (!signal.aborted) handle.room.post('act', handle.doc, { type: 'start', ...handle.answering });
  });

  const output = new AttemptLog(node.clock, handle);
  let outcome: unknown;
  let intent: Intent;
  try {
    const step = await readHeldStep(node, handle).catch(onError);
    signal.throwIfAborted();
    outcome = await handler(step, {
      signal,
      log: output.log,
      requestApproval: approvalRequester(node, handle, slot),
      ask: questionAsker(node, handle, slot),
    });
    signal.throwIfAborted();
    intent = intentOf(handle, outcome, onError);
  } catch (error) {
    if (signal.aborted) return handle.reportUsage(usageIn(outcome ?? error));
    intent = failure(handle, error, outcome ?? error);
  } finally {
    cancelStart();
  }

  deliver(handle, output, intent);
}
