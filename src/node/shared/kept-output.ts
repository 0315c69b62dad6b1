/** An attempt's output as far as it is kept: its start and its end, in memory while it runs and then as a transcript. */
import type { Content } from '../../protocol/content.js';
import { formatBytes, LIMITS, OUTPUT_LIMITS } from '../../protocol/limits.js';
import type { Excerpt, Transcript } from '../../protocol/output.js';
import type { Blobs } from '../../state/blobs.js';
import type { OutputBatch } from './output-pacer.js';

const { headBytes, keptBytes, answerBytes } = OUTPUT_LIMITS;

export const gapNote = (bytes: number): string => `\n[${formatBytes(bytes)} of output left out]\n`;

/** The nearest start of a character, going back or forth. A character has at most three more bytes. */
function boundary(bytes: Buffer, from: number, direction: -1 | 1): number {
  let at = from;
  while (Math.abs(at - from) < 3 && ((bytes[at] ?? 0) & 0xc0) === 0x80) at += direction;
  return at;
}

interface Ends {
  readonly head: Buffer;
  readonly tail: Buffer;
  readonly written: number;
}

/** What is kept from an offset on, as far as the next gap or the limit of one answer. */
export function excerptOf({ head, tail, written }: Ends, from: number): Excerpt {
  const [start, part] = from < head.length ? [0, head] : [written - tail.length, tail];
  const at = Math.max(from, start);
  const rest = part.subarray(at - start);
  return { at, bytes: rest.subarray(0, boundary(rest, answerBytes, -1)), written };
}

/** The transcript's blob must be on this node. */
export function endsOf(blobs: Blobs, { text, memo_at, cut }: Transcript, memo: Content = ''): Ends {
  const bytesOf = (content: Content): Buffer =>
    typeof content === 'string' ? Buffer.from(content) : blobs.require(content.cid);
  const stored = bytesOf(text);
  if (cut) {
    const tail = stored.subarray(Math.max(0, stored.length - cut.tail));
    return { head: stored.subarray(0, cut.head), tail, written: cut.written };
  }
  const parts =
    memo_at === undefined ? [stored] : [stored.subarray(0, memo_at), bytesOf(memo), stored.subarray(memo_at)];
  const tail = Buffer.concat(parts);
  return { head: Buffer.alloc(0), tail, written: tail.length };
}

export class KeptOutput implements Ends {
  /** The head and then the tail, with room to grow. */
  #space = Buffer.alloc(0);
  #size = 0;
  #headSize = 0;
  #omitted = 0;

  get head(): Buffer {
    return this.#space.subarray(0, this.#headSize);
  }

  get tail(): Buffer {
    return this.#space.subarray(this.#headSize, this.#size);
  }

  get written(): number {
    return this.#size + this.#omitted;
  }

  get memoryBytes(): number {
    return this.#space.length;
  }

  add({ skipped, text }: OutputBatch): void {
    if (skipped > 0) this.#cutTo(0);
    this.#omitted += skipped;
    const size = this.#size + Buffer.byteLength(text);
    if (size > this.#space.length) {
      const roomy = Math.max(size, Math.min(2 * size, keptBytes + answerBytes));
      this.#space = Buffer.concat([this.#space.subarray(0, this.#size)], roomy);
    }
    this.#size += this.#space.write(text, this.#size);
    if (this.#size > keptBytes) this.#cutTo(keptBytes);
  }

  /** `memo` is that of the result which will carry the transcript. */
  store(blobs: Blobs, memo: Content = ''): Transcript {
    const { head, tail, written } = this;
    if (this.#omitted > 0) {
      const text = blobs.putText(`${head}${gapNote(this.#omitted)}${tail}`);
      return { text, cut: { head: head.length, tail: tail.length, written } };
    }
    const said = Buffer.from(blobs.text(memo));
    const memo_at = said.length > 0 && written - said.length <= LIMITS.inlineTextBytes ? tail.indexOf(said) : -1;
    if (memo_at < 0) return { text: blobs.putText(tail.toString()) };
    return { text: `${tail.subarray(0, memo_at)}${tail.subarray(memo_at + said.length)}`, memo_at };
  }

  /** Drops the start of the tail, so that there is only ever one gap. */
  #cutTo(size: number): void {
    const all = this.#space.subarray(0, this.#size);
    if (this.#omitted === 0) this.#headSize = boundary(all, Math.min(all.length, headBytes), -1);
    const keptFrom = boundary(all, Math.min(all.length, this.#headSize + all.length - size), 1);
    all.copyWithin(this.#headSize, keptFrom);
    this.#omitted += keptFrom - this.#headSize;
    this.#size -= keptFrom - this.#headSize;
  }
}
