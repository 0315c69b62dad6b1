/** Cancels remote tasks. Each has a file until it ends, so that a daemon which was killed cancels it at its next start. */
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../errors.js';
import { hashOfParts } from '../../protocol/codec.js';
import { isFault, quoted } from './faults.js';
import type { Transport } from './transport.js';

const CANCEL_TIMEOUT_MS = 10_000;
const FIRST_RETRY_MS = 1_000;
const LONGEST_RETRY_MS = 60_000;

/** A record that is lost costs only a task that is not cancelled, so no failure of the disk fails a step. */
function ifPossible<Result>(useDisk: () => Result): Result | undefined {
  try {
    return useDisk();
  } catch {
    return undefined;
  }
}

export class OpenTasks {
  readonly #folder: string;

  constructor(
    top: string,
    private readonly transport: Transport,
    private readonly stopping: AbortSignal,
    private readonly warn: (message: string) => void,
  ) {
    // A task's ID means something only to the agent that gave it.
    this.#folder = join(top, hashOfParts(transport.endpoint.url.href, transport.endpoint.tenant).slice(0, 32));
  }

  add(id: string): void {
    ifPossible(() => {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(this.#pathOf(id), id, { mode: 0o600 });
    });
  }

  remove(id: string): void {
    ifPossible(() => rmSync(this.#pathOf(id)));
  }

  /** Resolves after one try, and never rejects. More tries follow until the agent answers, at the next start too. */
  async cancel(id: string, retryMs = FIRST_RETRY_MS): Promise<void> {
    const overdue = new AbortController();
    const timer = setTimeout(() => overdue.abort(new Error('It did not answer in time.')), CANCEL_TIMEOUT_MS);
    try {
      await this.transport.cancel(id, AbortSignal.any([overdue.signal, this.stopping]));
      this.remove(id);
    } catch (error) {
      if (isFault(error, 'refused')) this.remove(id);
      else if (!this.stopping.aborted)
        setTimeout(() => void this.cancel(id, Math.min(2 * retryMs, LONGEST_RETRY_MS)), retryMs).unref();
      if (retryMs === FIRST_RETRY_MS)
        this.warn(`The A2A agent did not cancel its task ${quoted(id)}. ${messageOf(error)}`);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Call it before any task starts. */
  async cancelLeftovers(): Promise<void> {
    const names = ifPossible(() => readdirSync(this.#folder)) ?? [];
    const ids = names.flatMap((name) => ifPossible(() => readFileSync(join(this.#folder, name), 'utf8')) || []);
    await Promise.all(ids.map((id) => this.cancel(id)));
  }

  #pathOf(id: string): string {
    return join(this.#folder, hashOfParts(id).slice(0, 32));
  }
}
