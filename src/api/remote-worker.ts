/** The client's half of a remote `work()`: it runs the handler on each step that the daemon sends. */
import { messageOf, SocietyError } from '../errors.js';
import type { WorkContext, Worker, WorkHandler, WorkOptions } from '../operations/engine.js';
import type { HeldStep } from '../operations/shapes.js';
import type { Transport } from './transport.js';
import { fromWireError, type WorkMessage } from './wire.js';

export class RemoteWorker implements Worker {
  /** Resolves once the daemon counts this worker, or never will. */
  readonly started: Promise<void>;
  readonly #transport: Transport;
  readonly #handler: WorkHandler;
  readonly #running = new Map<string, AbortController>();
  readonly #ended: Promise<void>;
  #id: string | undefined;
  #isStopping = false;

  constructor(transport: Transport, handler: WorkHandler, options: WorkOptions) {
    this.#transport = transport;
    this.#handler = handler;
    let onStarted = (): void => {};
    this.started = new Promise((resolve) => {
      onStarted = resolve;
    });
    this.#ended = transport
      .stream<WorkMessage>('workers', options, (message) => {
        this.#hear(message);
        onStarted();
      })
      .then(({ ended }) => ended)
      // `work()` has no way to reject. The next call on the client says that the daemon has gone.
      .catch(() => {})
      .then(() => {
        onStarted();
        const reason = new SocietyError('aborted', 'The worker has stopped, or has lost its daemon.');
        for (const run of this.#running.values()) run.abort(reason);
      });
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    await this.started;
    // This fails only if the daemon has gone, which ends the stream too.
    if (this.#id) await this.#transport.post(`workers/${this.#id}/stop`, {}).catch(() => {});
    await this.#ended;
  }

  #hear(message: WorkMessage): void {
    if (message.type === 'worker') this.#id = message.worker;
    else if (message.type === 'abort') this.#running.get(message.run)?.abort(fromWireError(message.reason));
    else if (!this.#isStopping) void this.#run(message.run, message.step);
  }

  async #run(run: string, step: HeldStep): Promise<void> {
    const attempt = new AbortController();
    const { signal } = attempt;
    const requestApproval: WorkContext['requestApproval'] = (action, details) =>
      this.#transport.post(`runs/${run}/requestApproval`, { action, details }, signal);

    this.#running.set(run, attempt);
    try {
      const outcome = await this.#handler(step, { signal, requestApproval });
      await this.#transport.post(`runs/${run}/end`, { outcome });
    } catch (error) {
      // The handler threw, or its outcome could not be sent. If this fails too, the run is over in the daemon.
      await this.#transport.post(`runs/${run}/end`, { error: messageOf(error) }).catch(() => {});
    } finally {
      this.#running.delete(run);
    }
  }
}
