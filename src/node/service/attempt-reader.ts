/** Reads on in one attempt's output: from its transcript if it has one, and otherwise from its holder. */
import { type Did, shortDid } from '../../identity/did.js';
import { attachmentsOf } from '../../protocol/content.js';
import { OUTPUT_LIMITS } from '../../protocol/limits.js';
import type { QueryOf } from '../../protocol/messages.js';
import { type AttemptName, type Excerpt, keyOfAttempt, outputSchema } from '../../protocol/output.js';
import { grantKey } from '../../rules/chain/records.js';
import { endsOf, excerptOf, gapNote } from '../shared/kept-output.js';
import type { Service } from './service.js';
import type { Place } from './work/open-steps.js';

/** Enough for all that an honest holder keeps. One that goes on sending cannot hold up the next attempt. */
const MAX_EXCERPTS = OUTPUT_LIMITS.keptBytes / OUTPUT_LIMITS.answerBytes + 4;
/** How long the holder of an attempt that has ended gets to hear of that, and to pass on its last words. */
const LAST_WORDS_MS = 1_000;

export class AttemptReader {
  text = '';
  /** Whether more has been written than has been read. */
  isBehind = false;

  constructor(
    private readonly node: Pick<Service, 'self'>,
    private readonly place: Place,
    private readonly name: AttemptName,
    private readonly holder: Did,
    public offset: number,
  ) {}

  /** For an attempt that may write more. It stops waiting once `changed` settles. */
  async readNext(waitMs: number, changed: Promise<unknown>): Promise<void> {
    const excerpt = await Promise.race([this.#askHolder('text', waitMs), changed.then(() => undefined)]);
    if (excerpt) this.#take(excerpt);
  }

  /** For an attempt that has ended. If the rest cannot be had, the text says so. */
  async readToEnd(): Promise<void> {
    const { room, doc } = this.place;
    const key = grantKey(this.name.step, this.name.grant);
    const [transcript, result] = [doc.state.transcripts.get(key), doc.state.results.get(key)];
    if (transcript) {
      const likely = [this.holder, room.ledger.leaderOf(doc.log) as Did];
      const blobs = attachmentsOf(transcript.text);
      if (blobs.length > 0 && !(await room.submit('fetchBlobs', blobs, likely))) {
        this.text += `\n[No member in reach has this transcript. Try again when ${shortDid(this.holder)} is back.]\n`;
        return;
      }
      const ends = endsOf(room.ledger.blobs, transcript, result?.memo);
      await this.#drain(() => excerptOf(ends, this.offset));
    } else if (!result) {
      const isWhole = await this.#drain(() => this.#askHolder('end', LAST_WORDS_MS));
      if (isWhole) return;
      if (doc.state.transcripts.has(key)) await this.readToEnd();
      else if (this.offset > 0) this.text += `\n[Any more output of this attempt is out of reach.]\n`;
    }
  }

  /** Returns whether it got to the end. */
  async #drain(next: () => Excerpt | Promise<Excerpt | undefined>): Promise<boolean> {
    for (let count = 0; count < MAX_EXCERPTS; count++) {
      const excerpt = await next();
      if (!excerpt) break;
      this.#take(excerpt);
      if (!this.isBehind) return true;
    }
    return false;
  }

  #take({ at, bytes, written }: Excerpt): void {
    if (at > this.offset) this.text += gapNote(at - this.offset);
    this.text += Buffer.from(bytes).toString();
    this.offset = at + bytes.length;
    this.isBehind = bytes.length > 0 && this.offset < written;
  }

  async #askHolder(until: 'text' | 'end', waitMs: number): Promise<Excerpt | undefined> {
    const { holder, name } = this;
    const { room } = this.place;
    const query: QueryOf<'output'> = { type: 'output', ...name, from: this.offset, until, waitMs };
    if (holder === this.node.self.did) return room.output.read(query);
    const signed = room.presence.isLive(holder) ? await room.ask(holder, query) : undefined;
    const output = signed ? room.signer.open(outputSchema, 'output', signed) : undefined;
    const isAnswer = output?.by === holder && keyOfAttempt(output) === keyOfAttempt(name) && output.at >= query.from;
    return isAnswer ? output : undefined;
  }
}
