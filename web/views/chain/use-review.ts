/** The review that a person holds. It belongs to the whole view, so they can look at other steps meanwhile. */
import { useEffect, useRef, useState } from 'preact/hooks';
import type { SessionMessage } from '../../../src/api/wire.js';
import type { HeldStep, Verdict } from '../../../src/operations/shapes.js';
import { call, stream } from '../../api/client.js';
import type { LiveChain } from './live-chain.js';
import { isHeld } from './steps.js';

interface Hold {
  step: HeldStep;
  session: string;
  ended: AbortController;
  /** The grant's event may arrive after the claim's answer, so the step counts as lost only once it was seen held. */
  wasSeenHeld?: boolean;
}

export interface Review {
  held?: HeldStep;
  /** How the last one ended. */
  outcome?: { step_id: string; text: string };
  take(stepId: string): Promise<void>;
  judge(verdict: Verdict): Promise<void>;
  giveBack(): void;
}

export function useReview({ chain_id, steps, places }: LiveChain): Review {
  const [hold, setHold] = useState<Hold>();
  const [outcome, setOutcome] = useState<Review['outcome']>();
  const current = useRef<AbortController>();
  const isJudging = useRef(false);
  useEffect(() => () => current.current?.abort(), []);

  function end({ step, ended }: Hold, text: string): void {
    if (ended.signal.aborted) return;
    ended.abort();
    setHold(undefined);
    setOutcome({ step_id: step.step_id, text });
  }

  const seen = hold && steps[places.get(hold.step.step_id) ?? -1];
  useEffect(() => {
    if (!hold || !seen || isJudging.current) return;
    if (isHeld(seen) && seen.attempts === hold.step.attempt) hold.wasSeenHeld = true;
    else if (hold.wasSeenHeld) end(hold, 'You no longer hold this review: it timed out or was withdrawn.');
  }, [hold, seen]);

  async function take(step_id: string): Promise<void> {
    current.current?.abort();
    const ended = new AbortController();
    current.current = ended;
    setOutcome(undefined);
    const opened = Promise.withResolvers<string>();
    const closed = stream<SessionMessage>('sessions', ({ session }) => opened.resolve(session), ended.signal).then(
      () => opened.reject(new Error('The daemon is stopping.')),
      opened.reject,
    );
    try {
      const session = await opened.promise;
      const step = await call('claimStep', { chain_id, step_id }, { session, signal: ended.signal });
      const taken = { step, session, ended };
      setHold(taken);
      void closed.then(() => end(taken, 'The connection was lost, and the review was given back.'));
    } catch (error) {
      ended.abort();
      throw error;
    }
  }

  async function judge(verdict: Verdict): Promise<void> {
    if (!hold) return;
    isJudging.current = true;
    try {
      const input = { chain_id, step_id: hold.step.step_id, ...verdict };
      const { state } = await call('reviewStep', input, { session: hold.session });
      end(
        hold,
        state === 'queued'
          ? 'Your verdict is signed and saved. It takes effect when the leader is back.'
          : 'Your verdict is recorded.',
      );
    } finally {
      isJudging.current = false;
    }
  }

  const giveBack = (): void => hold && end(hold, 'You gave the review back.');
  return { held: hold?.step, outcome, take, judge, giveBack };
}
