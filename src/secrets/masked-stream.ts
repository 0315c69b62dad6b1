/** Masks text that comes in pieces, so that a secret is found even if it is split between them. */
import type { Span } from './encodings.js';
import type { Secrets } from './secrets.js';

const endsInHalfAPair = (text: string): boolean => /[\ud800-\udbff]/.test(text.slice(-1));
/** Whether a cut there would split a surrogate pair. */
export const isInsidePair = (text: string, at: number): boolean => (text.codePointAt(at - 1) ?? 0) > 0xffff;

export class MaskedStream {
  /** How many bytes have been left out. Its reader resets it. */
  skipped = 0;
  /** The end of what has come so far. What was passed on stays for a while, since a secret may have begun in it. */
  #recent = '';
  /** How much of `#recent` needs no more passing on. After a gap it is beyond the end. */
  #done = 0;

  /**
   * `seams` is for a stream that will be masked again after it is mixed with others. Only the ends of each piece are
   * searched, which takes the same time however long the piece is.
   */
  constructor(
    private readonly secrets: Secrets,
    private readonly searches: 'all' | 'seams' = 'all',
  ) {}

  /** Returns all that can be shown now. It holds back only what looks like the start of a secret. */
  push(piece: string): string {
    const text = this.#recent + piece;
    const whole = endsInHalfAPair(text) ? text.slice(0, -1) : text;
    return this.#passOn(text, this.secrets.startOfUnfinished(whole));
  }

  end(): string {
    return this.#passOn(this.#recent, this.#recent.length);
  }

  /** A secret that a gap has split would not be recognised, so the text on either side of the gap is left out too. */
  skip(bytes: number): void {
    this.skipped += bytes + Buffer.byteLength(this.#recent.slice(this.#done));
    this.#recent = '';
    this.#done = this.secrets.reachChars;
  }

  #passOn(text: string, upTo: number): string {
    const { reachChars } = this.secrets;
    const known = this.#recent.length;
    const from = this.#done + Number(isInsidePair(text, this.#done));
    const to = Math.max(from, upTo);
    this.skipped += Buffer.byteLength(text.slice(known, from));
    const middle: Span | undefined =
      this.searches === 'seams' ? [known + reachChars, text.length - 2 * reachChars] : undefined;
    const shown = this.secrets.maskPart(text, [from, to], middle);
    const forgotten = Math.max(0, Math.min(to, text.length) - reachChars);
    this.#recent = text.slice(forgotten);
    this.#done = to - forgotten;
    return shown.toWellFormed();
  }
}
