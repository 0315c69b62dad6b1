/** Puts a followed chain's requests for approval and its questions to the person at the terminal, one at a time. */
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Question } from '../../operations/questions.js';
import type { Approval } from '../../operations/shapes.js';
import { askToApprove, canAsk } from '../terminal/approval-view.js';
import { askForAnswer } from '../terminal/question-view.js';
import type { ProgressDisplay } from './display.js';
import { acrossRestarts } from './restarts.js';

/** It was withdrawn, or answered elsewhere, while it was on the screen. */
function unlessClosed(error: unknown): void {
  if (!(error instanceof SocietyError && ['not_found', 'invalid_state'].includes(error.code))) throw error;
}

/** The prompt goes away if the question is answered elsewhere, or withdrawn. */
async function put(client: SocietyClient, question: Question, signal: AbortSignal): Promise<void> {
  const closed = new AbortController();
  const unsubscribe = client.on(
    'question',
    ({ id, status }) => id === question.id && status !== 'open' && closed.abort(),
  );
  try {
    const text = await askForAnswer(question, AbortSignal.any([signal, closed.signal]));
    await client.answer(question.id, text).catch(unlessClosed);
  } catch (error) {
    if (!closed.signal.aborted) throw error;
  } finally {
    unsubscribe();
  }
}

export async function attendTo(
  client: SocietyClient,
  chainId: string,
  display: ProgressDisplay,
  signal: AbortSignal,
  approvesAll = false,
): Promise<never> {
  const answered = new Set<string>();
  const isDue = ({ id, chain_id, approvers, queued }: Approval | Question): boolean =>
    chain_id === chainId && approvers.includes(client.did) && !queued && !answered.has(id);
  const nextQuestion = async () => (canAsk() ? (await client.listQuestions({ signal })).find(isDue) : undefined);

  async function answerOpenOnes(): Promise<void> {
    for (const approval of await client.listApprovals({ ...(approvesAll && { maxMemoBytes: 0 }), signal })) {
      if (!isDue(approval)) continue;
      const { id } = approval;
      // Whoever set a budget means to be asked at it, whatever else they approve in advance.
      const isPreapproved = approvesAll && approval.step_id !== undefined;
      if (!isPreapproved && !canAsk()) continue;
      const isApproved = isPreapproved || (await display.paused(() => askToApprove(approval, signal)));
      await (isApproved ? client.approve(id) : client.deny(id, 'Denied at the terminal.')).catch(unlessClosed);
      answered.add(id);
    }
    for (;;) {
      const question = await nextQuestion();
      if (!question) return;
      await display.paused(() => put(client, question, signal));
      answered.add(question.id);
    }
  }

  const events = client.events({ signal });
  await acrossRestarts(answerOpenOnes, signal);
  for await (const event of events) {
    if (event.type === 'connection' && event.status === 'restored') await acrossRestarts(answerOpenOnes, signal);
    if ((event.type !== 'approval' && event.type !== 'question') || event.chain_id !== chainId) continue;
    // A fan-out asks for many at once, and one listing answers them all.
    if (event.status !== 'open') answered.delete(event.id);
    else if (!answered.has(event.id)) await acrossRestarts(answerOpenOnes, signal);
  }
  // The events end when following does or the client is closed, and the wait for the chain reports either.
  return new Promise(() => {});
}
