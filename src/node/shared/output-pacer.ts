/**
 * Takes what a handler writes, at any speed, and passes it on masked and in batches at a bounded rate. Of a flood it
 * drops the middle before masking, which is what costs time.
 */
import { inspect } from 'node:util';
import { OUTPUT_LIMITS } from '../../protocol/limits.js';
import { isInsidePair, MaskedStream } from '../../secrets/masked-stream.js';
import { MAX_ENCODED_SECRET_CHARS, type Secrets } from '../../secrets/secrets.js';
import type { Cancel, Clock } from '../ports/index.js';

const { headBytes, keptBytes, charsPerSecond, floodCharsPerSecond } = OUTPUT_LIMITS;
const GATHER_MS = 10;
const BATCH_CHARS = 2 ** 16;
/** Enough to fill the end of a transcript, even after masking has left out what follows a gap. */
const BACKLOG_CHARS = keptBytes - headBytes + MAX_ENCODED_SECRET_CHARS;

export interface OutputBatch {
  /** How many bytes were left out before `text`. */
  readonly skipped: number;
  readonly text: string;
}

export interface OutputSink {
  add(batch: OutputBatch): void;
  /** While it is set, batches wait. */
  readonly isBusy?: boolean;
}

export class OutputPacer {
  readonly #stream: MaskedStream;
  #decoder: InstanceType<typeof TextDecoder> | undefined;
  #backlog = '';
  /** How many characters have left the backlog, whether passed on or dropped. */
  #taken = 0;
  #cancelTimer: Cancel | undefined;

  constructor(
    private readonly clock: Pick<Clock, 'after'>,
    secrets: Secrets,
    private readonly sink: OutputSink,
  ) {
    this.#stream = new MaskedStream(secrets);
  }

  /** A program without types may well pass a buffer or an error, and `log` never throws. */
  write(given: unknown): void {
    const text = typeof given === 'string' ? given : this.#textOf(given);
    // In parts, since the backlog and a huge text together might be longer than a string can be.
    for (let at = 0; at < text.length; at += BACKLOG_CHARS) {
      this.#backlog += text.slice(at, at + BACKLOG_CHARS);
      if (this.#backlog.length > 2 * BACKLOG_CHARS) this.#keepLast(BACKLOG_CHARS);
    }
    this.#cancelTimer ??= this.clock.after(GATHER_MS, () => this.#tick());
  }

  /** For output that its writer has had to leave out. */
  skip(bytes: number): void {
    this.#keepLast(0);
    this.#taken = Math.max(this.#taken, headBytes);
    this.#stream.skip(bytes);
  }

  /** Passes on the rest at once. */
  close(): void {
    this.#cancelTimer?.();
    this.#keepLast(BACKLOG_CHARS);
    this.#passOn(this.#backlog.length);
    this.#emit(this.#stream.end(), true);
  }

  #textOf(given: unknown): string {
    if (!(given instanceof Uint8Array)) return inspect(given, { customInspect: false });
    this.#decoder ??= new TextDecoder();
    return this.#decoder.decode(given, { stream: true });
  }

  #tick(): void {
    this.#cancelTimer = undefined;
    if (this.#backlog === '') return;
    const chars = this.sink.isBusy ? 0 : Math.min(BATCH_CHARS, this.#backlog.length);
    if (chars > 0) this.#passOn(chars);
    const rate = this.#taken > keptBytes ? floodCharsPerSecond : charsPerSecond;
    this.#cancelTimer = this.clock.after(Math.max(GATHER_MS, (1_000 * chars) / rate), () => this.#tick());
  }

  /** The start of the output is never dropped. */
  #keepLast(chars: number): void {
    if (this.#backlog.length <= chars) return;
    if (this.#taken < headBytes) this.#passOn(headBytes - this.#taken);
    const dropped = this.#take(Math.max(0, this.#backlog.length - chars));
    if (dropped !== '') this.#stream.skip(Buffer.byteLength(dropped));
  }

  #take(chars: number): string {
    const taken = this.#backlog.slice(0, chars + Number(isInsidePair(this.#backlog, chars)));
    this.#backlog = this.#backlog.slice(taken.length);
    this.#taken += taken.length;
    return taken;
  }

  #passOn(chars: number): void {
    this.#emit(this.#stream.push(this.#take(chars)));
  }

  #emit(text: string, isLast = false): void {
    const { skipped } = this.#stream;
    if (text === '' && !(isLast && skipped > 0)) return;
    this.#stream.skipped = 0;
    this.sink.add({ skipped, text });
  }
}
