import type { Did } from '../../identity/did.js';
import { safeParse } from '../../protocol/codec.js';
import { ANSWERS, type AnswerTo, type MessageOf, type Query } from '../../protocol/messages.js';
import type { Entropy } from '../ports/index.js';
import { randomHex } from './random.js';
import type { Ready, Timer } from './ready.js';

const ANSWER_TIMEOUT_MS = 5_000;

/** Resolves to nothing if the peer leaves, takes too long or sends a malformed answer. */
export type Ask = <Q extends Query>(peer: Did, query: Q) => Promise<AnswerTo<Q['type']> | undefined>;

/** The queries that this node has sent, until each is answered or given up on. */
export class Requests {
  /** In order of their deadlines. */
  readonly #open = new Map<string, { peer: Did; type: Query['type']; until: number; resolve(answer: unknown): void }>();
  readonly #timeout: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly entropy: Entropy,
  ) {
    this.#timeout = ready.timer();
  }

  send(peer: Did, query: Query): Promise<unknown> {
    const id = randomHex(this.entropy, 8);
    const until = this.ready.time.monotonic() + ANSWER_TIMEOUT_MS;
    this.ready.send(peer, { type: 'query', id, query });
    this.#timeout.within(ANSWER_TIMEOUT_MS);
    return new Promise((resolve) => this.#open.set(id, { peer, type: query.type, until, resolve }));
  }

  receive(from: Did, { id, answer }: MessageOf<'answer'>): void {
    const request = this.#open.get(id);
    if (request?.peer === from) this.#settle(id, safeParse(ANSWERS[request.type], answer).data);
  }

  disconnected(peer: Did): void {
    for (const [id, request] of this.#open) if (request.peer === peer) this.#settle(id);
  }

  tick(): void {
    if (!this.#timeout.fires()) return;
    const now = this.ready.time.monotonic();
    for (const [id, { until }] of this.#open) {
      if (until <= now) this.#settle(id);
      else this.#timeout.within(until - now);
    }
  }

  #settle(id: string, answer?: unknown): void {
    this.#open.get(id)?.resolve(answer);
    this.#open.delete(id);
  }
}
