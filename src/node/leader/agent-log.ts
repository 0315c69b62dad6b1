import type { Commit } from '../../protocol/commit.js';
import type { Attachment } from '../../protocol/content.js';
import { agentLogId, type LogId } from '../../protocol/ids.js';
import type { AgentChange, AgentState } from '../../rules/agent/state.js';
import { AGENT_DOC, type AgentDoc } from '../../state/doc.js';
import type { Context } from '../context.js';
import type { Ledger } from '../log/ledger.js';
import type { CommitWriter } from './commit-writer.js';

/** This node's agent doc in one room. Its log is started by the first write. */
export class AgentLog {
  readonly log: LogId;
  #founding: Promise<unknown> | undefined;

  constructor(
    private readonly node: Pick<Context, 'identity'>,
    private readonly ledger: Ledger,
    private readonly writer: CommitWriter,
    /** Resolves once other members have had their chance to bring back commits that this node has lost. */
    private readonly caughtUp: Promise<void>,
  ) {
    this.log = agentLogId(ledger.room, node.identity.did);
  }

  get state(): AgentState | undefined {
    return this.#doc?.state;
  }

  /** Changes that depend on the doc are given as a function of it, which sees every earlier write. */
  async write(
    changes: readonly AgentChange[] | ((draft: AgentState) => readonly AgentChange[]),
    blobs: readonly Attachment[] = [],
  ): Promise<void> {
    await this.caughtUp;
    if (!this.#doc) {
      const charter: Commit['charter'] = {
        kind: 'agent',
        nonce: new Uint8Array(),
        voters: [this.node.identity.did],
        approvers: [],
        gates: [],
      };
      this.#founding ??= this.writer.write((batch) => this.#doc ?? batch.found(AGENT_DOC, charter, []));
      await this.#founding;
    }
    await this.writer.write((batch) => {
      const doc = this.#doc as AgentDoc;
      batch.record(doc, typeof changes === 'function' ? changes(doc.draft) : changes, { blobs });
    });
  }

  get #doc(): AgentDoc | undefined {
    const doc = this.ledger.doc(this.log);
    return doc?.is(AGENT_DOC) ? doc : undefined;
  }
}
