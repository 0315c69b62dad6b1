/** `log` for a handler in a client. One request is under way at a time, and a flood is cut before it is sent. */
import { knownSecrets } from '../node/adapters/known-secrets.js';
import { type OutputBatch, OutputPacer, type OutputSink } from '../node/shared/output-pacer.js';

const TIMERS = {
  after(delayMs: number, task: () => void): () => void {
    const timer = setTimeout(task, delayMs).unref();
    return () => clearTimeout(timer);
  },
};

export class RemoteLog implements OutputSink {
  #pacer: OutputPacer | undefined;
  #sent: Promise<unknown> | undefined;
  #unsent = 0;
  #isClosed = false;

  constructor(private readonly send: (batch: OutputBatch) => Promise<unknown>) {}

  /** It masks the secrets of this process, which the daemon may not know. */
  readonly log = (text: string): void => {
    if (this.#isClosed || text === '') return;
    this.#pacer ??= new OutputPacer(TIMERS, knownSecrets(), this);
    this.#pacer.write(text);
  };

  get isBusy(): boolean {
    return this.#unsent > 0;
  }

  /** A request fails only if the run is over in the daemon, which ending the run will report. */
  add(batch: OutputBatch): void {
    this.#unsent++;
    this.#sent = Promise.resolve(this.#sent)
      .then(() => this.send(batch))
      .catch(() => {})
      .then(() => this.#unsent--);
  }

  /** Resolves once the daemon has all of the output. */
  async close(): Promise<void> {
    if (!this.#isClosed) this.#pacer?.close();
    this.#isClosed = true;
    await this.#sent;
  }
}
