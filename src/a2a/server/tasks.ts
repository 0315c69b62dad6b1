/**
 * Starts, reads, answers and cancels tasks. Every call takes the ID of the caller's token, and finds only the tasks that
 * this token started. Nothing here approves, retries, skips or signals.
 */
import { hash, randomUUID } from 'node:crypto';
import { Message } from '@a2a-js/sdk';
import {
  A2AError,
  ContentTypeNotSupportedError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from '@a2a-js/sdk/errors';
import { SocietyError } from '../../errors.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import { Turns } from '../../node/shared/turns.js';
import type { Engine, WorkHandler } from '../../operations/engine.js';
import type { SocietyEvent } from '../../operations/events.js';
import { parseInput } from '../../operations/parse.js';
import type { Question } from '../../operations/questions.js';
import type { Chain } from '../../operations/shapes.js';
import { OPERATIONS } from '../../operations/table.js';
import { LIMITS } from '../../protocol/limits.js';
import { matchingChoice } from '../../rules/chain/questions.js';
import { dataOf, filesOf, textOf } from '../parts.js';
import { isEnded } from '../states.js';
import { deliverFiles, withFileStep } from './file-step.js';
import { SERVER_LIMITS } from './limits.js';
import { orderOf, type Skill } from './skills.js';
import { endingOf, type Standing, standingOf } from './status.js';
import type { TaskRecord, TaskStore } from './task-store.js';

export interface Snapshot {
  readonly task: TaskRecord;
  readonly chain: Chain;
  readonly standing: Standing;
}

const hasCode = (error: unknown, code: SocietyError['code']): boolean =>
  error instanceof SocietyError && error.code === code;

const notFound = (): Error => new TaskNotFoundError('This token has started no task with that ID, or it was removed.');

/** The content counts too, so that a caller who uses an ID twice is not given the answer to another message. */
function keyOf(owner: string, message: Message, skill = ''): string {
  const { taskId, contextId } = message;
  const sent = { ...message, contextId: taskId ? '' : contextId, metadata: undefined };
  return hash('sha256', JSON.stringify([owner, skill, Message.toJSON(sent)]));
}

function answerIn({ parts }: Message, { id, choices }: Question): string {
  if (filesOf(parts).length > 0) throw new ContentTypeNotSupportedError('An answer is text, and cannot have files.');
  const written = [textOf(parts), ...dataOf(parts).map((value) => JSON.stringify(value))].join('\n');
  const { text } = parseInput(OPERATIONS.answer.input, { id, text: written });
  if (!choices || matchingChoice(text, choices) !== undefined) return text;
  throw new RequestMalformedError(`The answer must be one of ${choices.map((one) => JSON.stringify(one)).join(', ')}.`);
}

export class Tasks {
  /** One change at a time for each token, so that neither a resent message nor a burst gets past a check. */
  readonly #turns = new Turns();
  readonly #starting = new Set<Promise<unknown>>();
  /** Spares reading the chains of tasks that have ended. Null is for a chain that this node no longer has. */
  readonly #endings = new Map<string, Standing | null>();

  constructor(
    private readonly engine: Engine,
    private readonly store: TaskStore,
  ) {}

  /** Call it once `observe` gets the node's events. */
  async load(): Promise<void> {
    if (this.store.size === 0) return;
    for (const chain of await this.engine.call('listChains', {})) this.observe({ type: 'chain', ...chain });
  }

  observe(event: SocietyEvent): void {
    const task = event.type === 'chain' && this.store.get(event.chain_id);
    if (!task) return;
    const ending = endingOf(event);
    if (ending) this.#noteEnding(task, ending);
    else this.#endings.delete(task.id);
  }

  /** Does the step that brings a caller's files into the room. */
  readonly fileHandler: WorkHandler = async ({ chain_id }, { signal }) => {
    // The step can be granted before its task is stored.
    if (!this.store.get(chain_id)) await Promise.allSettled(this.#starting);
    const task = this.store.get(chain_id);
    const sent = task && (await this.store.filesOf(task.key));
    if (!sent) throw new Error('This node no longer has the files that came with the task. Send a new message.');
    return deliverFiles(sent, this.engine.files, signal);
  };

  find(owner: string, id: string): TaskRecord {
    const task = this.store.get(id);
    if (task?.owner !== owner) throw notFound();
    return task;
  }

  async read(task: TaskRecord): Promise<Snapshot> {
    const snapshot = await this.readIfKept(task);
    if (!snapshot) throw notFound();
    return snapshot;
  }

  /** Undefined if its chain was pruned. */
  async readIfKept(task: TaskRecord): Promise<Snapshot | undefined> {
    try {
      const chain = await this.#chainOf(task);
      const ending = endingOf(chain);
      if (ending) this.#noteEnding(task, ending);
      return { task, chain, standing: ending ?? standingOf(chain, await this.engine.call('listQuestions', {})) };
    } catch (error) {
      if (!hasCode(error, 'not_found')) throw error;
      this.#endings.set(task.id, null);
      return undefined;
    }
  }

  /** Call it before the caller is sent a status. */
  async noteShown({ id, owner }: TaskRecord, { question }: Standing): Promise<void> {
    if (!question) return;
    await this.#turns.take(owner, async () => {
      const task = this.find(owner, id);
      if (task.shown !== question.id)
        await this.store.save({ ...task, shown: question.id }, await this.store.turnsOf(task));
    });
  }

  async list(owner: string): Promise<{ task: TaskRecord; standing: Standing }[]> {
    const listed = this.store.ownedBy(owner).map(async (task) => {
      const standing = this.#endings.has(task.id)
        ? this.#endings.get(task.id)
        : (await this.readIfKept(task))?.standing;
      return standing ? [{ task, standing }] : [];
    });
    return (await Promise.all(listed)).flat();
  }

  /** A message that was sent before gives the task that it started then. */
  start(owner: string, message: Message, skill: Skill): Promise<{ task: TaskRecord; isNew: boolean }> {
    const key = keyOf(owner, message, skill.id);
    const starting = this.#turns.take(owner, async () => {
      const earlier = this.store.ownedBy(owner).find((task) => task.key === key);
      if (earlier) return { task: earlier, isNew: false };
      const { plan, files } = orderOf(message, skill);
      await this.#makeRoom(owner);
      if (files.length > 0) await this.store.saveFiles(key, files);
      const whole = files.length > 0 ? withFileStep(plan, this.engine.did) : plan;
      const chain = await this.engine.call('summon', { ...whole, key: `a2a-${key}` }).catch((error: unknown) => {
        this.store.removeFiles(key);
        throw hasCode(error, 'not_found') ? notFound() : error;
      });
      const task = {
        key,
        id: chain.chain_id,
        owner,
        contextId: message.contextId || randomUUID(),
        createdAt: Date.now(),
      };
      await this.store.save(task, [{ messageId: message.messageId, text: chain.goal }]);
      return { task, isNew: true };
    });
    this.#starting.add(starting);
    return starting.finally(() => this.#starting.delete(starting));
  }

  /** Resolves to false if the same reply had been taken before. */
  reply({ id, owner, contextId }: TaskRecord, message: Message): Promise<boolean> {
    if (message.contextId && message.contextId !== contextId)
      throw new RequestMalformedError('contextId: the task belongs to another context.');
    const key = keyOf(owner, message);
    return this.#turns.take(owner, async () => {
      const task = this.find(owner, id);
      const { standing } = await this.read(task);
      const { question } = standing;
      const turns = await this.store.turnsOf(task);
      const earlier = turns.find(({ reply }) => reply?.key === key)?.reply;
      if (earlier && earlier.questionId !== question?.id) return false;
      if (isEnded(standing.state)) throw new UnsupportedOperationError('The task has ended. Start a new one.');
      if (!question) throw new UnsupportedOperationError(standing.text ?? 'The task has no question for you.');
      // The operator may have answered first, and the reply must not go to a question that it was not written for.
      if ((task.shown ?? question.id) !== question.id)
        throw new UnsupportedOperationError('That question is no longer open. Get the task to see the next one.');

      const text = answerIn(message, question);
      const reply = { key, questionId: question.id, question: question.question };
      const turn = { messageId: message.messageId, text: knownSecrets().mask(text), reply };
      // Stored first, so that after a crash the same reply cannot also answer the next question.
      if (!earlier) await this.store.save(task, [...turns, turn].slice(-SERVER_LIMITS.history));
      await this.engine.call('answer', { id: question.id, text });
      return true;
    });
  }

  async cancel(task: TaskRecord): Promise<Snapshot> {
    if ((await this.read(task)).chain.ended_at === undefined) {
      const input = { chain_id: task.id, reason: 'Its A2A caller cancelled it.', maxMemoBytes: 0 };
      await this.engine.call('cancelChain', input).catch((error: unknown) => {
        if (!hasCode(error, 'invalid_state')) throw error;
      });
    }
    const snapshot = await this.read(task);
    const { status } = snapshot.chain;
    if (status === 'cancelled') return snapshot;
    throw new TaskNotCancelableError(`The task cannot be cancelled, because its status is "${status}".`);
  }

  /** Results are read only once they are final. Those that are left out for their size have a CID. */
  async #chainOf({ id }: TaskRecord): Promise<Chain> {
    const read = (maxMemoBytes: number) => this.engine.call('getChain', { chain_id: id, maxMemoBytes });
    const chain = await read(0);
    if (chain.status !== 'completed') return chain;
    return read(LIMITS.eagerArtifactBytes).catch((error: unknown) => {
      if (!hasCode(error, 'too_large')) throw error;
      return read(LIMITS.inlineTextBytes);
    });
  }

  #noteEnding(task: TaskRecord, ending: Standing): void {
    if (!this.#endings.get(task.id)) this.store.removeFiles(task.key);
    this.#endings.set(task.id, ending);
  }

  async #makeRoom(owner: string): Promise<void> {
    const open = (await this.list(owner)).filter(({ standing }) => !isEnded(standing.state));
    if (open.length >= SERVER_LIMITS.openTasks)
      throw new A2AError(`This token has ${open.length} open tasks, which is the limit. Wait for one, or cancel it.`);
    const all = this.store.ownedBy(owner);
    const excess = Math.max(0, all.length + 1 - SERVER_LIMITS.keptTasks);
    for (const task of all.filter(({ id }) => this.#endings.has(id)).slice(0, excess)) {
      this.store.forget(task);
      this.#endings.delete(task.id);
    }
  }
}
