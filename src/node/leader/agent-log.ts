import type { Did } from '../../identity/did.js';
import type { Attachment } from '../../protocol/content.js';
import { agentLogId, type LogId } from '../../protocol/ids.js';
import type { AgentChange, AgentState } from '../../rules/agent/state.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready } from '../shared/ready.js';
import type { Batch } from './batch.js';

/** Changes to this node's agent doc, as a function of it, which sees every earlier write. */
export type AgentWrite = (draft: AgentState) => readonly AgentChange[];

/** This node's own log in a room. The first write starts it. */
export class AgentLog {
  readonly log: LogId;
  readonly #writes: { changesTo: AgentWrite; blobs: readonly Attachment[]; resolve(): void }[] = [];

  constructor(
    private readonly ready: Ready,
    private readonly did: Did,
    private readonly ledger: LedgerView,
  ) {
    this.log = agentLogId(ledger.room, did);
  }

  get isDue(): boolean {
    return this.#writes.length > 0 && this.ledger.stateOf(this.log) === 'leading';
  }

  /** Resolves once the changes are on the disk. */
  write(changesTo: AgentWrite, blobs: readonly Attachment[] = []): Promise<void> {
    return new Promise((resolve) => this.#writes.push({ changesTo, blobs, resolve }));
  }

  decide(batch: Batch): void {
    if (!this.isDue) return;
    const doc = this.ledger.agent(this.did);
    if (!doc) {
      batch.create({ kind: 'agent', nonce: new Uint8Array(), voters: [this.did], approvers: [], gates: [] }, [], []);
      return;
    }
    for (const { changesTo, blobs, resolve } of this.#writes.splice(0)) {
      batch.record(doc, changesTo(doc.draft), { blobs });
      this.ready.replies.push(resolve);
    }
  }
}
