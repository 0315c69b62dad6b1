/** A2A's methods, for one request of one caller. */
import { randomUUID } from 'node:crypto';
import { Message, Role, type StreamResponse, Task, TaskState, type TaskStatus } from '@a2a-js/sdk';
import { PushNotificationNotSupportedError, UnsupportedOperationError } from '@a2a-js/sdk/errors';
import type { Engine } from '../../operations/engine.js';
import { textPart } from '../parts.js';
import { isEnded, isInterrupted } from '../states.js';
import { snapshotsOf } from './follow.js';
import { SERVER_LIMITS } from './limits.js';
import { OutputTail } from './output-tail.js';
import type { ListRequest, SendRequest } from './requests.js';
import { artifactsOf, directReplyOf } from './results.js';
import { type Skill, skillNamed } from './skills.js';
import { messageIn, type Standing, statusOf } from './status.js';
import type { TaskRecord, TaskStore } from './task-store.js';
import type { Snapshot, Tasks } from './tasks.js';

export interface Agent {
  readonly engine: Engine;
  readonly store: TaskStore;
  readonly tasks: Tasks;
  readonly skills: readonly Skill[];
}

export interface Caller {
  /** The ID of its token. */
  readonly owner: string;
  /** Where it reaches this agent. It ends with a slash. */
  readonly url: string;
  readonly signal: AbortSignal;
}

export type Events = AsyncGenerator<NonNullable<StreamResponse['payload']>, void>;

export const noPush = (): Error => new PushNotificationNotSupportedError('This agent sends no push notifications.');

const isCallersTurn = (state: TaskState): boolean => isEnded(state) || isInterrupted(state);
const working = (): Standing => ({ state: TaskState.TASK_STATE_WORKING, at: Date.now() });
const isSame = (a: Standing, b: Standing): boolean =>
  a.state === b.state && a.text === b.text && a.question?.id === b.question?.id;

export class Methods {
  constructor(
    private readonly agent: Agent,
    private readonly caller: Caller,
  ) {}

  async send(request: SendRequest): Promise<unknown> {
    const { historyLength, returnImmediately } = request.configuration;
    const { task } = await this.#accept(request);
    const snapshot = returnImmediately ? await this.agent.tasks.read(task) : await this.#untilCallersTurn(task);
    const reply = returnImmediately ? undefined : directReplyOf(snapshot.chain);
    if (reply === undefined) return { task: Task.toJSON(await this.#view(snapshot, historyLength)) };
    return { message: Message.toJSON(messageIn(task, Role.ROLE_AGENT, `${task.id}:reply`, [textPart(reply)])) };
  }

  async *sendStreaming(request: SendRequest): Events {
    const { engine, tasks } = this.agent;
    const tail = new OutputTail(engine, this.caller.signal);
    const { taskId } = request.message;
    if (taskId) await tail.skipAll((await tasks.read(this.#find(taskId))).chain);
    const { task, isNew } = await this.#accept(request);
    const snapshot = await tasks.read(task);
    // Quick work may be over already. Its output and results still come as events.
    const first = isNew ? { ...snapshot, standing: working() } : snapshot;
    yield { $case: 'task', value: await this.#view(first, request.configuration.historyLength, !isNew) };
    if (!isCallersTurn(first.standing.state)) yield* this.#updates(first, tail, isCallersTurn);
  }

  async *subscribe(id: string): Events {
    const first = await this.agent.tasks.read(this.#find(id));
    if (isEnded(first.standing.state)) throw new UnsupportedOperationError('The task has ended. Get it with GetTask.');
    const tail = new OutputTail(this.agent.engine, this.caller.signal);
    tail.skipFinished(first.chain);
    yield { $case: 'task', value: await this.#view(first) };
    yield* this.#updates(first, tail, isEnded);
  }

  async get(id: string, historyLength?: number): Promise<unknown> {
    return Task.toJSON(await this.#view(await this.agent.tasks.read(this.#find(id)), historyLength));
  }

  async cancel(id: string): Promise<unknown> {
    return Task.toJSON(await this.#view(await this.agent.tasks.cancel(this.#find(id))));
  }

  /** The latest to change come first. */
  async list(request: ListRequest): Promise<unknown> {
    const { contextId, status, statusTimestampAfter = 0, pageToken, historyLength = 0, includeArtifacts } = request;
    const matching = (await this.agent.tasks.list(this.caller.owner))
      .filter(({ task }) => !contextId || task.contextId === contextId)
      .filter(({ standing }) => (!status || standing.state === status) && standing.at >= statusTimestampAfter)
      .map(({ task, standing }) => ({ task, place: `${String(Math.floor(standing.at)).padStart(16, '0')}.${task.id}` }))
      .sort((a, b) => (a.place < b.place ? 1 : -1));
    const rest = matching.filter(({ place }) => !pageToken || place < pageToken);
    const pageSize = Math.min(request.pageSize, includeArtifacts ? SERVER_LIMITS.pageSizeWithArtifacts : Infinity);
    const tasks: unknown[] = [];
    for (const { task } of rest.slice(0, pageSize)) {
      const snapshot = await this.agent.tasks.readIfKept(task);
      if (snapshot) tasks.push(Task.toJSON(await this.#view(snapshot, historyLength, includeArtifacts)));
    }
    const nextPageToken = rest.length > pageSize ? rest[pageSize - 1]?.place : '';
    return { tasks, nextPageToken, pageSize, totalSize: matching.length };
  }

  #find(id: string): TaskRecord {
    return this.agent.tasks.find(this.caller.owner, id);
  }

  /** `isNew` is false for a message that had been sent before. */
  async #accept({ message, configuration, metadata }: SendRequest): Promise<{ task: TaskRecord; isNew: boolean }> {
    const { tasks, skills } = this.agent;
    if (configuration.taskPushNotificationConfig !== undefined) throw noPush();
    if (!message.taskId)
      return tasks.start(this.caller.owner, message, skillNamed(skills, message.metadata?.skill ?? metadata?.skill));
    const task = this.#find(message.taskId);
    return { task, isNew: await tasks.reply(task, message) };
  }

  async #untilCallersTurn(task: TaskRecord): Promise<Snapshot> {
    for await (const snapshot of snapshotsOf(this.agent, task, this.caller.signal))
      if (isCallersTurn(snapshot.standing.state)) return snapshot;
    throw new Error('The snapshots of a task never end.');
  }

  async *#updates(
    { task, standing: first }: Snapshot,
    tail: OutputTail,
    isLast: (state: TaskState) => boolean,
  ): Events {
    const about = { taskId: task.id, contextId: task.contextId, metadata: undefined };
    const update = (status: TaskStatus) => ({ $case: 'statusUpdate' as const, value: { ...about, status } });
    let told = first;
    for await (const snapshot of snapshotsOf(this.agent, task, this.caller.signal)) {
      const { chain, standing } = snapshot;
      // Output comes with the state "working", so it is held back while a question is open.
      if (!isInterrupted(told.state) || !isSame(told, standing)) {
        for await (const { text, ...metadata } of tail.read(chain)) {
          const message = { ...messageIn(task, Role.ROLE_AGENT, randomUUID(), [textPart(text)]), metadata };
          yield update({ ...statusOf(task, working()), message });
        }
      }
      for (const artifact of await this.#artifacts(snapshot))
        yield { $case: 'artifactUpdate', value: { ...about, artifact, append: false, lastChunk: true } };
      if (!isSame(told, standing)) yield update(await this.#status(snapshot));
      if (isLast(standing.state)) return;
      told = standing;
    }
  }

  async #status({ task, standing }: Snapshot): Promise<TaskStatus> {
    await this.agent.tasks.noteShown(task, standing);
    return statusOf(task, standing);
  }

  #artifacts({ task, chain }: Snapshot): Promise<Task['artifacts']> {
    const { url, signal } = this.caller;
    const urlOf = (cid: string): string => `${url}tasks/${task.id}/files/${cid}`;
    return artifactsOf(chain, { files: this.agent.engine.files, signal, urlOf });
  }

  async #history(task: TaskRecord, length: number): Promise<Message[]> {
    if (length === 0) return [];
    const messages = (await this.agent.store.turnsOf(task)).flatMap(({ messageId, text, reply }) => [
      ...(reply ? [messageIn(task, Role.ROLE_AGENT, reply.questionId, [textPart(reply.question)])] : []),
      messageIn(task, Role.ROLE_USER, messageId, [textPart(text)]),
    ]);
    return messages.slice(-length);
  }

  async #view(snapshot: Snapshot, historyLength = Infinity, hasArtifacts = true): Promise<Task> {
    const { task } = snapshot;
    return {
      id: task.id,
      contextId: task.contextId,
      status: await this.#status(snapshot),
      artifacts: hasArtifacts ? await this.#artifacts(snapshot) : [],
      history: await this.#history(task, historyLength),
      metadata: undefined,
    };
  }
}
