/** Sends messages in one remote task, and follows it through broken streams. The task is never started twice. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Message, type Part, Role, TaskState } from '@a2a-js/sdk';
import { messageWith } from '../parts.js';
import { isEnded } from '../states.js';
import { AgentFault, isFault } from './faults.js';
import type { OpenTasks } from './open-tasks.js';
import { type KeptArtifact, TaskProgress } from './task-progress.js';
import type { Transport, Update } from './transport.js';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2_000;
const UNREACHABLE_FOR_MS = 60_000;
/** A task can be cancelled only once the agent has named it, so an attempt that ends sooner waits this long for that. */
const WAIT_FOR_ID_MS = 30_000;
/** Enough of a task's history to tell whether an answer arrived. */
const RECENT_MESSAGES = 10;

/** Where a task stands once it has ended or waits. A bare message counts as a completed task. */
export interface Reply {
  state: TaskState;
  said: Part[];
  artifacts: KeptArtifact[];
}

export class RemoteTask {
  readonly #progress: TaskProgress;
  readonly #requests = new AbortController();
  /** Resolves once the task has an ID, or will never get one. */
  #named: Promise<void> = Promise.resolve();
  #onNamed = (): void => {};

  constructor(
    private readonly transport: Transport,
    private readonly open: OpenTasks,
    log: (text: string) => void,
  ) {
    this.#progress = new TaskProgress(log);
  }

  async start(parts: Part[], metadata: Record<string, unknown>): Promise<Reply> {
    this.#named = new Promise((resolve) => {
      this.#onNamed = resolve;
    });
    const { bare, fault } = await this.#send({ ...messageWith(Role.ROLE_USER, parts), metadata }).finally(
      this.#onNamed,
    );
    if (this.#progress.id) return this.#follow();
    if (bare) return this.#replyOf(bare);
    throw fault ?? new AgentFault('lasting', 'The A2A agent answered with neither a task nor a message.');
  }

  async answer(parts: Part[]): Promise<Reply> {
    const progress = this.#progress;
    const message = messageWith(Role.ROLE_USER, parts, { taskId: progress.id, contextId: progress.contextId });
    progress.noteAnswered();
    let { bare, fault } = await this.#send(message);
    const giveUpAt = performance.now() + UNREACHABLE_FOR_MS;
    while (fault) {
      if (fault.kind !== 'transient' || performance.now() > giveUpAt) throw fault;
      await sleep(LONGEST_PAUSE_MS / 2, undefined, { signal: this.#requests.signal });
      const history = await this.#refresh(RECENT_MESSAGES);
      if (!progress.showsAnsweredQuestion || history.some(({ messageId }) => messageId === message.messageId)) break;
      ({ bare, fault } = await this.#send(message));
    }
    if (!bare) return this.#follow();
    // The message is the result, unless it only says that the task goes on.
    await this.#refresh();
    return progress.showsAnsweredQuestion ? this.#replyOf(bare) : this.#follow();
  }

  /** Ends all requests, and cancels the task unless it has ended. `stopping` cuts the wait for its ID short. */
  async close(stopping: AbortSignal): Promise<void> {
    const waited = sleep(WAIT_FOR_ID_MS, undefined, { signal: AbortSignal.any([stopping, this.#requests.signal]) });
    await Promise.race([this.#named, waited.catch(() => {})]);
    this.#requests.abort();
    const { id, status } = this.#progress;
    if (isEnded(status?.state)) this.open.remove(id);
    else if (id) await this.open.cancel(id);
  }

  #replyOf(bare?: Message): Reply {
    const { status, artifacts } = this.#progress;
    if (bare) return { state: TaskState.TASK_STATE_COMPLETED, said: bare.parts, artifacts };
    return { state: status?.state ?? TaskState.TASK_STATE_UNSPECIFIED, said: status?.message?.parts ?? [], artifacts };
  }

  /** `fault` says that nothing came back. A stream that breaks later is no fault, since the task can be looked up. */
  async #send(message: Message): Promise<{ bare?: Message; fault?: AgentFault }> {
    let isHeard = false;
    try {
      for await (const update of this.transport.send(message, this.#requests.signal)) {
        this.#take(update);
        if (update.$case === 'message' && !isHeard) return { bare: update.value };
        isHeard = true;
        if (this.#progress.isSettled) break;
      }
    } catch (error) {
      if (!isFault(error, 'transient') && !isFault(error, 'refused')) throw error;
      if (!isHeard) return { fault: error };
    }
    return {};
  }

  #take(update: Update): void {
    const wasNamed = this.#progress.id !== '';
    try {
      this.#progress.take(update);
    } finally {
      if (!wasNamed && this.#progress.id) {
        this.open.add(this.#progress.id);
        this.#onNamed();
      }
    }
  }

  async #follow(): Promise<Reply> {
    const progress = this.#progress;
    for (let pauseMs = FIRST_PAUSE_MS; !progress.isSettled; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      await sleep(pauseMs, undefined, { signal: this.#requests.signal });
      if (this.transport.endpoint.streams) await this.#resubscribe();
      // Also after a stream that ran to its end, since its first snapshot may overlap with the chunks that follow it.
      await this.#refresh();
    }
    return this.#replyOf();
  }

  /** An agent refuses this for a task that has ended, and some cannot do it at all. Looking the task up covers both. */
  async #resubscribe(): Promise<void> {
    const updates = this.transport.subscribe(this.#progress.id, this.#requests.signal);
    const next = () =>
      updates.next().catch((error: unknown) => (error instanceof AgentFault ? undefined : Promise.reject(error)));
    try {
      for (let update = await next(); update && !update.done; update = await next()) {
        this.#take(update.value);
        if (this.#progress.isSettled) return;
      }
    } finally {
      await updates.return(undefined);
    }
  }

  /** Looks the task up, and returns its last messages. */
  async #refresh(messages = 0): Promise<Message[]> {
    const { signal } = this.#requests;
    const giveUpAt = performance.now() + UNREACHABLE_FOR_MS;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      try {
        const task = await this.transport.get(this.#progress.id, messages, signal);
        if (task.id !== this.#progress.id) throw new AgentFault('lasting', 'The A2A agent answered with another task.');
        this.#take({ $case: 'task', value: task });
        return task.history;
      } catch (error) {
        if (isFault(error, 'refused')) throw new AgentFault('lasting', `The task cannot be followed. ${error.message}`);
        if (!isFault(error, 'transient') || performance.now() > giveUpAt) throw error;
      }
      await sleep(pauseMs, undefined, { signal });
    }
  }
}
