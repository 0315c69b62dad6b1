/** Follows the events of a mission's chain, and answers its stuck steps, approvals and questions, until nothing more can happen. */

import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import { type ErrorCode, messageOf, SocietyError } from '../../errors.js';
import type { Files } from '../../files/streams.js';
import { filesOf, type SocietyClient } from '../../operations/client.js';
import type { SocietyEvent } from '../../operations/events.js';
import type { Question } from '../../operations/questions.js';
import type { Approval, Chain, HeldStep, Step } from '../../operations/shapes.js';
import { STEP_DEFAULTS } from '../../rules/chain/plan.js';
import { hasEnded, isDone, isStuck } from '../../rules/chain/records.js';
import { brief } from '../../rules/chain/retries.js';
import type { Audit, StepUpdate } from './audit.js';
import { keepFile } from './files.js';
import { actionsOf, type Executor, type Session, type Setup } from './options.js';
import { inputsOf, isFinished, lookupOf, type MissionState, type TrackedStep } from './state.js';

/** How many more sets of retries `onMaxRetries: 'retry'` gives a step in one run. */
const MAX_EXTRA_SETS = 2;
/** These change why steps wait, or mean that events were missed. */
const ROOM_EVENTS = ['peer', 'leader', 'connection'];

/** What the parts of one `run()` share. `outer` is the step that the mission carries out as another's executor. */
export interface Run extends Setup {
  state: MissionState;
  session: Session;
  audit: Audit;
  signal: AbortSignal;
  outer?: HeldStep;
  executorOf(stepId: string): Executor | undefined;
}

type Stall = { step: TrackedStep; reason: string; wantsReplan?: boolean };
export type Ending = { status: 'succeeded' | 'failed' | 'stalled'; reason?: string; stalls?: Stall[] };

export const ignoring = (code: ErrorCode) => (error: unknown) => {
  if (!(error instanceof SocietyError && error.code === code)) throw error;
  return undefined;
};

/** Also fetches the long texts of new results, since a saved mission must not depend on the node. */
export async function readChain(client: SocietyClient, chainId: string, state: MissionState): Promise<Chain> {
  const chain = await client.getChain(chainId);
  const stepOf = lookupOf(state.steps);
  for (const { step_id, result } of chain.steps) {
    for (const artifact of result?.artifacts.filter(({ kind }) => !kind) ?? []) {
      const kept = stepOf(step_id).progress.result?.artifacts.find(({ cid }) => cid === artifact.cid);
      artifact.content ??= kept?.content ?? (await client.getArtifact(artifact.cid)).content;
    }
  }
  return chain;
}

async function keepFiles(client: SocietyClient, steps: readonly Step[], state: MissionState): Promise<void> {
  for (const { kind, cid } of steps.flatMap(({ result }) => result?.artifacts ?? [])) {
    if (kind && !state.files?.[cid])
      state.files = { ...state.files, [cid]: await keepFile(filesOf(client) as Files, cid) };
  }
}

export class Follower {
  readonly #inOrder = pLimit(1);
  readonly #stop = new AbortController();
  readonly #stepOf: (stepId: string) => TrackedStep;
  /** One entry for each event that is not handled yet: its update, or undefined if the chain must be read for that. */
  readonly #unread: (StepUpdate | undefined)[] = [];
  /** By the ID of an approval or a question. The value, if there is one, says why no answer will come in this run. */
  readonly #asked = new Map<string, string | undefined>();
  /** By step ID, the attempts after which the step was out of retries. */
  readonly #exhaustedAt = new Map<string, Set<number>>();
  #stalls = new Map<string, Stall>();
  #ending?: Ending;

  constructor(
    private readonly run: Run,
    private readonly client: SocietyClient,
    private readonly chain_id: string,
  ) {
    this.#stepOf = lookupOf(run.state.steps);
  }

  /** `updateOf` spares a read of the whole chain where it can, since a read for every step takes quadratic time. */
  async follow(updateOf?: (event: SocietyEvent) => StepUpdate | undefined): Promise<Ending> {
    const signal = AbortSignal.any([this.run.signal, this.#stop.signal]);
    try {
      const events = this.client.events({ signal });
      this.#enqueue();
      for await (const event of events) {
        if ('chain_id' in event ? event.chain_id === this.chain_id : ROOM_EVENTS.includes(event.type))
          this.#enqueue(updateOf?.(event));
      }
      // One last read keeps what finished just before an abort, and throws if the client has closed.
      await this.#enqueue();
      if (!this.#ending) throw signal.reason ?? new SocietyError('closed', 'The client has closed.');
      return this.#ending;
    } finally {
      this.#stop.abort();
    }
  }

  /** Resolves once the events so far and their hooks are handled, and never if the run ends first. */
  caughtUp(): Promise<void> {
    return new Promise((resolve) => {
      void this.#inOrder(() => this.#stop.signal.aborted || this.run.signal.aborted || resolve());
    });
  }

  #enqueue(update?: StepUpdate): Promise<void> {
    this.#unread.push(update);
    return this.#inOrder(async () => {
      const updates = this.#unread.splice(0);
      if (updates.length === 0 || this.#stop.signal.aborted) return;
      if (this.#stalls.size === 0 && updates.every((one) => one !== undefined)) return this.#track(updates);
      this.#ending = await this.#read();
      if (this.#ending) this.#stop.abort();
    }).catch((error) => this.#stop.abort(error));
  }

  /** The hooks of the attempts that ended run before those of the attempts that have started. */
  async #track(updates: readonly StepUpdate[]): Promise<void> {
    for (const withRunning of [false, true]) {
      if (withRunning && this.run.signal.aborted) return;
      for (const update of updates) this.run.audit.track(this.#stepOf(update.step_id), update, withRunning);
      await this.run.audit.runHooks();
    }
  }

  async #read(): Promise<Ending | undefined> {
    const { steps, status, reason, ended_at } = await readChain(this.client, this.chain_id, this.run.state);
    if (!this.run.client) await keepFiles(this.client, steps, this.run.state);
    const endOf = ({ history }: Step): number => history.at(-1)?.ended_at ?? Number.MAX_SAFE_INTEGER;
    await this.#track(steps.toSorted((a, b) => endOf(a) - endOf(b)));
    if (this.run.state.steps.every(isFinished)) return { status: 'succeeded' };
    if (hasEnded({ status, ended_at })) return { status: 'failed', reason: `Its chain was ${status}: ${reason}` };
    if (this.run.signal.aborted) return undefined;

    this.#stalls = new Map();
    for (const stuck of steps.filter(({ status }) => isStuck(status))) {
      const ending = await this.#applyPolicy(stuck);
      if (ending) return ending;
    }
    await this.#answerApprovals(steps.filter(({ waiting }) => waiting?.reason === 'approval'));
    if (steps.some(({ waiting }) => waiting?.reason === 'question')) await this.#answerQuestions();
    const cannotMove = ({ step_id, status, waiting }: Step): boolean =>
      isDone(status) || this.#stalls.has(step_id) || waiting?.reason === 'dependencies' || waiting?.reason === 'review';
    const stalls = [...this.#stalls.values()];
    return stalls.length > 0 && steps.every(cannotMove) ? { status: 'stalled', stalls } : undefined;
  }

  /** For a step that the chain has stopped retrying. A person or an earlier skip may already have dealt with it. */
  async #applyPolicy({ step_id, attempts, history, retry_delay_ms }: Step): Promise<Ending | undefined> {
    const { client, chain_id, run } = this;
    const { onToolFailure, onStepTimeout, onMaxRetries } = actionsOf(run);
    const outcome = history.at(-1)?.outcome;
    const byOutcome = outcome === 'failed' ? onToolFailure : outcome === 'timed_out' ? onStepTimeout : 'retry';
    const action = byOutcome === 'retry' ? onMaxRetries : byOutcome;
    const step = this.#stepOf(step_id);
    const reason = `Step "${step_id}" failed on attempt ${step.progress.attempts}: ${step.progress.error}`;
    const exhaustedAt = this.#exhaustedAt.get(step_id) ?? new Set();
    const isNew = !exhaustedAt.has(attempts);
    this.#exhaustedAt.set(step_id, exhaustedAt.add(attempts));

    if (action === 'abort') return { status: 'failed', reason };
    if (action === 'skip') await client.skipStep(step_id, { chain_id }).catch(ignoring('invalid_state'));
    else if (action !== 'retry' || exhaustedAt.size > MAX_EXTRA_SETS) {
      this.#stalls.set(step_id, { step, reason, wantsReplan: action === 'replan' });
    } else if (isNew) {
      step.progress.status = 'retrying';
      run.audit.record('step_retry', step.progress.error, step);
      await run.audit.runHooks();
      setTimeout(retry_delay_ms ?? STEP_DEFAULTS.retry_delay_ms, undefined, { signal: this.#stop.signal })
        .then(() => client.retryStep(step_id, { chain_id }).catch(ignoring('invalid_state')))
        .catch((error) => this.#stop.abort(error));
    }
    return undefined;
  }

  /** Does not wait for the callback, so other steps go on while a person decides. */
  async #answerApprovals(gated: readonly Step[]): Promise<void> {
    const attemptsOf = new Map(gated.map(({ step_id, attempts }) => [step_id, attempts]));
    for (const request of gated.length > 0 ? await this.client.listApprovals() : []) {
      const { id, chain_id, step_id = '', action } = request;
      if (chain_id !== this.chain_id || !attemptsOf.has(step_id)) continue;
      const step = this.#stepOf(step_id);
      const why = this.#asked.get(id);
      const reason = `Step "${step_id}" needs approval for its action, ${action}, and ${why}`;
      if (why) this.#stalls.set(step_id, { step, reason });
      if (this.#asked.has(id)) continue;
      this.#asked.set(id, undefined);
      // A result from an earlier run is only submitted again for its review, so the action is not repeated.
      if (attemptsOf.get(step_id) === 0 && step.progress.result) {
        await this.client.approve(id);
        continue;
      }
      this.#follow(id, this.#ask(request, step));
    }
  }

  async #answerQuestions(): Promise<void> {
    for (const asked of await this.client.listQuestions()) {
      const { id, chain_id, step_id, question } = asked;
      if (chain_id !== this.chain_id) continue;
      const step = this.#stepOf(step_id);
      const why = this.#asked.get(id);
      if (why) this.#stalls.set(step_id, { step, reason: `Step "${step_id}" asks "${brief(question)}", and ${why}` });
      if (this.#asked.has(id)) continue;
      this.#asked.set(id, undefined);
      this.#follow(id, this.#askForAnswer(asked, step));
    }
  }

  #follow(id: string, asking: Promise<string | undefined>): void {
    void asking.then((unanswered) => {
      // A request that was withdrawn may be opened again under the same ID.
      if (unanswered) this.#asked.set(id, unanswered);
      else void this.#inOrder(() => this.#asked.delete(id));
      return this.#enqueue();
    });
  }

  /** Resolves to why the question got no answer, if it got none. */
  async #askForAnswer(asked: Question, step: TrackedStep): Promise<string | undefined> {
    const { audit, answer, client } = this.run;
    const { signal } = this.#stop;
    try {
      audit.record('question_asked', asked.question, step);
      const orByClient = client ? `, or answer ${asked.id} through the client,` : '';
      if (!answer) return `there is no answer callback. Give one${orByClient} and run it again`;
      const text: unknown = await answer(asked, { signal });
      if (signal.aborted) return undefined;
      if (typeof text !== 'string') throw new Error('it must return a string');
      audit.record('question_answered', text, step);
      return void (await this.client.answer(asked.id, text).catch(ignoring('invalid_state')));
    } catch (error) {
      return `the answer callback failed: ${messageOf(error)}`;
    }
  }

  /** Resolves to why the request got no answer, if it got none. */
  async #ask(request: Approval, step: TrackedStep): Promise<string | undefined> {
    const { audit, approve, client } = this.run;
    const { signal } = this.#stop;
    try {
      audit.record('approval_asked', request.action, step);
      const orByClient = client ? `, or approve ${request.id} through the client,` : '';
      if (!approve) return `there is no approve callback. Give one${orByClient} and run it again`;
      const answer: unknown = await approve({ ...request, inputs: inputsOf(step.spec, this.#stepOf) }, { signal });
      if (signal.aborted) return undefined;
      if (typeof answer !== 'boolean') throw new Error('it must return true or false');
      audit.record(answer ? 'approval_given' : 'approval_denied', request.action, step);
      return void (await this.client[answer ? 'approve' : 'deny'](request.id).catch(ignoring('invalid_state')));
    } catch (error) {
      return `the approve callback failed: ${messageOf(error)}`;
    }
  }
}
