/** `log` for one run of a handler, and the transcript that comes of it. Nothing is set up until the handler writes. */
import type { NodeLog } from '../../../operations/engine.js';
import type { Intent } from '../../../protocol/intents.js';
import { grantKey } from '../../../rules/chain/records.js';
import type { Clock } from '../../ports/index.js';
import type { OpenOutput } from '../../shared/live-output.js';
import { OutputPacer } from '../../shared/output-pacer.js';
import type { AttemptHandle } from './attempt-handle.js';

export class AttemptLog {
  readonly log: NodeLog = (text) => {
    if (text !== '') this.#open()?.write(text);
  };
  #output: { pacer: OutputPacer; live: OpenOutput } | undefined;
  #isClosed = false;

  constructor(
    private readonly clock: Clock,
    private readonly handle: AttemptHandle,
  ) {
    this.log.skip = (bytes) => this.#open()?.skip(bytes);
  }

  /** Ends the output, and gives the result or verdict its transcript. */
  attachTo(intent: Intent): Intent {
    const kept = this.#close();
    if (!kept || (intent.type !== 'submit' && intent.type !== 'review')) return intent;
    const memo = intent.type === 'submit' ? intent.memo : intent.feedback;
    return { ...intent, transcript: kept.store(this.handle.room.ledger.blobs, memo) };
  }

  #open(): OutputPacer | undefined {
    const { attempt, room, doc, secrets, answering } = this.handle;
    if (this.#isClosed || attempt.signal.aborted) return undefined;
    attempt.wroteAt = this.clock.monotonic();
    if (!this.#output) {
      const live = room.output.open({ chain: doc.id, ...answering, started_at: attempt.record.started_at });
      this.#output = { live, pacer: new OutputPacer(this.clock, secrets, live) };
      attempt.signal.addEventListener('abort', () => this.#sendAlone());
    }
    return this.#output.pacer;
  }

  #close(): OpenOutput['kept'] | undefined {
    if (!this.#isClosed) {
      this.#output?.pacer.close();
      this.#output?.live.end();
    }
    this.#isClosed = true;
    return this.#output?.live.kept;
  }

  /** For an attempt that has no result to carry its transcript, as when it timed out or its chain was cancelled. */
  #sendAlone(): void {
    const { room, doc, node, attempt, answering } = this.handle;
    const kept = this.#close();
    if (!kept || !room.isOpen || doc.state.transcripts.has(grantKey(node.id, attempt.grant))) return;
    const { started_at } = attempt.record;
    room.post('act', doc, { type: 'transcript', ...answering, started_at, transcript: kept.store(room.ledger.blobs) });
  }
}
