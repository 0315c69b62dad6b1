/**
 * Runs the local models in one thread for the whole process, so that leases and heartbeats go on meanwhile. The thread
 * keeps the process alive only while a caller waits, and ends when it has been idle, which frees its memory.
 */

import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { raceSignal } from 'race-signal';
import { messageOf, SocietyError } from '../../errors.js';
import { userCache } from '../../files/user-cache.js';
import type { ModelInput, ModelSource, Reply, Task } from './worker-messages.js';

export type { ModelInput, ModelSource };

export interface RuntimeModel {
  readonly id: string;
  /** Called only when the thread does not hold the model. */
  load(): Promise<ModelSource>;
}

const IDLE_MS = 60_000;
/** The matrices of one short text are too small to keep more threads busy. */
const MAX_THREADS = 4;

/** The message reaches peers in a step's result, so it does not say where the user's cache is. */
function failureOf(model: string, why: string): SocietyError {
  const fault = `The local model ${model} failed (${why.replaceAll(userCache(), '<cache>')}).`;
  return new SocietyError('unavailable', `${fault} Check it with: society-node models pull`);
}

class ModelThread {
  hasEnded = false;
  readonly #worker = new Worker(new URL('./worker.js', import.meta.url), {
    workerData: { threads: Math.min(MAX_THREADS, availableParallelism()) },
    // The program's own flags, such as --import and --input-type, would slow the thread's start or prevent it.
    execArgv: [],
    env: {},
  });
  readonly #pending = new Map<number, (reply: Reply) => void>();
  readonly #loading = new Map<string, Promise<unknown>>();
  #nextId = 0;
  #callers = 0;
  #idle: NodeJS.Timeout | undefined;

  constructor() {
    this.#worker.on('message', (reply: Reply) => this.#pending.get(reply.id)?.(reply));
    this.#worker.on('error', (error) => this.#end(messageOf(error)));
    this.#worker.on('exit', () => this.#end('its thread stopped'));
  }

  /**
   * Each input runs alone: a quantized model scales its numbers over a whole batch, which would make a text's output
   * depend on its neighbours. Callers thereby also take turns, so a query does not wait for a folder to be indexed.
   */
  async run(model: RuntimeModel, inputs: readonly ModelInput[], signal?: AbortSignal): Promise<Float32Array[]> {
    clearTimeout(this.#idle);
    if (this.#callers++ === 0) this.#worker.ref();
    try {
      await raceSignal(this.#load(model), signal);
      const outputs: Float32Array[] = [];
      for (const input of inputs) outputs.push(await raceSignal(this.#ask({ model: model.id, input }), signal));
      return outputs;
    } finally {
      if (--this.#callers === 0) {
        this.#worker.unref();
        this.#idle = setTimeout(() => this.#end('it was idle'), IDLE_MS).unref();
      }
    }
  }

  #load(model: RuntimeModel): Promise<unknown> {
    let loading = this.#loading.get(model.id);
    if (!loading) {
      loading = model.load().then(
        (source) => this.#ask({ model: model.id, source }),
        (error) => Promise.reject(failureOf(model.id, messageOf(error))),
      );
      loading.catch(() => this.#loading.delete(model.id));
      this.#loading.set(model.id, loading);
    }
    return loading;
  }

  #ask(task: Task): Promise<Float32Array> {
    const id = this.#nextId++;
    return new Promise((resolve, reject) => {
      const settle = (reply: Reply): void => {
        this.#pending.delete(id);
        if ('output' in reply) resolve(reply.output);
        else reject(failureOf(task.model, reply.error));
      };
      if (this.hasEnded) return reject(failureOf(task.model, 'its thread stopped'));
      this.#pending.set(id, settle);
      this.#worker.postMessage({ ...task, id });
    });
  }

  #end(error: string): void {
    this.hasEnded = true;
    for (const [id, settle] of this.#pending) settle({ id, error });
    void this.#worker.terminate();
  }
}

let thread: ModelThread | undefined;

/** The model's first output for each input, in order. */
export async function runModel(
  model: RuntimeModel,
  inputs: readonly ModelInput[],
  signal?: AbortSignal,
): Promise<Float32Array[]> {
  signal?.throwIfAborted();
  if (inputs.length === 0) return [];
  if (!thread || thread.hasEnded) thread = new ModelThread();
  return thread.run(model, inputs, signal);
}
