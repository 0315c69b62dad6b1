/** The acts in agents' queues that still wait for their leader. */
import type { Act } from '../protocol/act.js';
import { safeParse } from '../protocol/codec.js';
import type { BlobRef } from '../protocol/content.js';
import { attachmentsOfIntent, intentSchema } from '../protocol/intents.js';
import type { Signer } from '../protocol/signer.js';
import type { DocCache } from './doc-cache.js';
import type { Logs } from './logs.js';

/** An answered act stays in the queue until its author is back to remove it, which may be never. */
export function isAnswered(logs: Logs, { log, id, doc }: Act): boolean {
  return logs.hasAct(log, id) || logs.pruned(log) !== undefined || Number(doc) < (logs.snapshots.base(log)?.cycle ?? 0);
}

export function waitingActs(docs: Pick<DocCache, 'logs' | 'agentDocs'>, signer: Pick<Signer, 'openActs'>): Act[] {
  const queued = [...docs.agentDocs()].flatMap(({ state }) => [...state.queue.values()]);
  return signer.openActs(queued).filter((act) => !isAnswered(docs.logs, act));
}

export function blobsOfAct({ intent }: Pick<Act, 'intent'>): BlobRef[] {
  const known = safeParse(intentSchema, intent).data;
  return known ? attachmentsOfIntent(known).map(({ cid, size }) => ({ cid, size })) : [];
}
