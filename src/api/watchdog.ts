/**
 * The deadline of every request. A call may rightly take hours, so what is limited is how long the daemon as a whole may
 * stay silent. While a request is waiting, a silent daemon is probed.
 */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { SocietyError } from '../errors.js';

/** Time is counted in ticks, so that a pause of this process is not held against the daemon. */
const TICK_MS = 1_000;
const TICKS_BEFORE_PROBE = 2;
const MAX_IDLE_TICKS = 7;
/** A daemon that is busy computing cannot answer either, so it is given much longer. */
const MAX_BUSY_TICKS = 120;
/** A new request gets this long even from a daemon that is known to be silent, which may just have been resumed. */
const MIN_TICKS = 2;

/** Called with an error when the daemon has been silent too long, and with none if it answers again. */
export type Watcher = (error?: SocietyError) => void;

/** The first letter of the state that `ps` shows. A minimal Linux image has no `ps`. */
function stateOf(pid: number): string | undefined {
  try {
    if (process.platform === 'linux') return /.*\) (\w)/s.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))?.[1];
    return execFileSync('ps', ['-o', 'state=', '-p', String(pid)], { encoding: 'utf8' }).trim()[0];
  } catch {
    return undefined;
  }
}

function notAnswering(pid: number | undefined, state: string | undefined): SocietyError {
  const daemon = pid === undefined ? 'The daemon' : `The daemon (pid ${pid})`;
  return new SocietyError(
    'unavailable',
    state === 'T'
      ? `${daemon} is suspended, as by Ctrl-Z, and does not answer. Resume it with fg, or: kill -CONT ${pid}`
      : `${daemon} does not answer. Look at its log, and restart it if it is stuck.`,
  );
}

export class Watchdog {
  readonly #watchers = new Map<Watcher, number>();
  readonly #alarmed = new Set<Watcher>();
  #timer: NodeJS.Timeout | undefined;
  #ticks = 0;
  #silence = { idle: 0, busy: 0 };
  #probing: AbortController | undefined;

  constructor(
    private readonly pid: number | undefined,
    private readonly probe: (signal: AbortSignal) => Promise<unknown>,
  ) {}

  /** Returns a function that ends the watch. */
  watch(watcher: Watcher): () => void {
    this.#watchers.set(watcher, this.#ticks);
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
    return () => {
      this.#watchers.delete(watcher);
      this.#alarmed.delete(watcher);
      if (this.#watchers.size > 0) return;
      clearInterval(this.#timer);
      this.#timer = undefined;
      this.#silence = { idle: 0, busy: 0 };
      this.#probing?.abort();
    };
  }

  noteActivity(): void {
    this.#silence = { idle: 0, busy: 0 };
    for (const watcher of this.#alarmed) {
      this.#alarmed.delete(watcher);
      watcher();
    }
  }

  #tick(): void {
    this.#ticks++;
    const silence = this.#silence;
    // A process that cannot be looked at may be computing.
    const state = this.#probing && (this.pid === undefined ? 'R' : stateOf(this.pid));
    if (state && 'RDU'.includes(state)) silence.busy++;
    else silence.idle++;
    if (silence.idle >= TICKS_BEFORE_PROBE && !this.#probing) void this.#ask();
    if (silence.idle < MAX_IDLE_TICKS && silence.busy < MAX_BUSY_TICKS) return;

    for (const [watcher, since] of this.#watchers) {
      if (this.#ticks - since < MIN_TICKS || this.#alarmed.has(watcher)) continue;
      this.#alarmed.add(watcher);
      watcher(notAnswering(this.pid, state));
    }
  }

  async #ask(): Promise<void> {
    this.#probing = new AbortController();
    await this.probe(this.#probing.signal).catch(() => 'the silence goes on');
    this.#probing = undefined;
  }
}
