/** The client's half of a remote `work()`: it runs the handler on each step that the daemon sends, across its restarts. */

import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, SocietyError } from '../errors.js';
import { usageIn, type WorkContext, type Worker, type WorkHandler, type WorkOptions } from '../operations/engine.js';
import type { HeldStep } from '../operations/shapes.js';
import type { Connection } from './connection.js';
import { requireLossless } from './lossless.js';
import { RemoteLog } from './remote-log.js';
import { RETRY_MS } from './repeat-wait.js';
import type { Transport } from './transport.js';
import { fromWireError, type RunMessage, type WorkerMessage } from './wire.js';

export class RemoteWorker implements Worker {
  /** Resolves once the daemon has registered this worker, or the first try has failed. */
  readonly started: Promise<void>;
  /** Resolves once it has stopped and every handler has returned. */
  readonly drained: Promise<unknown>;
  readonly #runs = new Map<string, { attempt: AbortController; ended: Promise<void> }>();
  readonly #stopped: Promise<void>;
  #isStopping = false;
  #wake = (): void => {};

  constructor(
    private readonly connection: Connection,
    private readonly handler: WorkHandler,
    private readonly options: WorkOptions,
  ) {
    let onStarted = (): void => {};
    this.started = new Promise((resolve) => {
      onStarted = resolve;
    });
    this.#stopped = this.#serveUntilStopped(onStarted).finally(connection.observe(() => {}));
    this.drained = this.#stopped.then(() => Promise.all([...this.#runs.values()].map(({ ended }) => ended)));
  }

  stop(): Promise<void> {
    this.#isStopping = true;
    this.#wake();
    return this.#stopped;
  }

  async #serveUntilStopped(onStarted: () => void): Promise<void> {
    let lastFault: string | undefined;
    while (!this.#isStopping) {
      await this.#serve(onStarted).catch((error: unknown) => {
        // `work()` has no way to reject. The connection has already reported an unreachable daemon.
        const isKnown = this.connection.fault || (error instanceof SocietyError && error.code === 'no_daemon');
        if (!isKnown && messageOf(error) !== lastFault)
          this.connection.log(`A worker cannot start: ${messageOf(error)}`);
        lastFault = messageOf(error);
      });
      onStarted();
      const reason = new SocietyError('aborted', 'The worker has stopped, or has lost its daemon.');
      for (const { attempt } of this.#runs.values()) attempt.abort(reason);
      if (!this.#isStopping) await sleep(RETRY_MS);
    }
  }

  async #serve(onStarted: () => void): Promise<void> {
    const transport = await this.connection.reach();
    const stream = await transport.stream<WorkerMessage, RunMessage>('workers', this.options, (message) => {
      if (message.type === 'abort') this.#runs.get(message.run)?.attempt.abort(fromWireError(message.reason));
      else if (!this.#isStopping) this.#start(transport, message.run, message.step);
    });
    onStarted();
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      if (this.#isStopping) resolve();
      void stream.ended.then(resolve);
    });
    // Closing the stream without this call would count as a crash. It fails only if the daemon is unreachable.
    if (this.#isStopping) await transport.post(`workers/${stream.first.worker}/stop`, {}).catch(() => {});
    stream.close();
  }

  #start(transport: Transport, run: string, step: HeldStep): void {
    const attempt = new AbortController();
    const ended = this.#run(transport, run, step, attempt.signal).finally(() => this.#runs.delete(run));
    this.#runs.set(run, { attempt, ended });
  }

  /** These requests wait out a suspended daemon, which would otherwise resume with a run that nobody will end. */
  async #run(transport: Transport, run: string, step: HeldStep, signal: AbortSignal): Promise<void> {
    const requestApproval: WorkContext['requestApproval'] = (action, details) =>
      transport.postPatiently(`runs/${run}/requestApproval`, { action, details }, signal);
    const ask: WorkContext['ask'] = async (question, options) => {
      const path = `runs/${run}/ask`;
      return (await transport.postPatiently<{ answer: string }>(path, { ...options, question }, signal)).answer;
    };
    const output = new RemoteLog((batch) => transport.postPatiently(`runs/${run}/log`, batch, signal));
    let outcome: unknown;
    try {
      outcome = await this.handler(step, { signal, cwd: step.workspace?.path, log: output.log, requestApproval, ask });
      requireLossless(outcome);
      await output.close();
      await transport.postPatiently(`runs/${run}/end`, { outcome });
    } catch (error) {
      await output.close();
      // The handler threw, or its outcome could not be sent. If this fails too, the run is over in the daemon.
      await transport
        .postPatiently(`runs/${run}/end`, { error: messageOf(error), outcome: usageIn(outcome ?? error) })
        .catch(() => {});
    }
  }
}
