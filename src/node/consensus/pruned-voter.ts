import type { Did } from '../../identity/did.js';
import type { Head } from '../../protocol/commit.js';
import type { RaftMessage } from '../../protocol/messages.js';
import type { RaftOutput } from './raft.js';

/** A voter that has pruned a log answers a heartbeat from its head, and needs the log back for anything that would move it. */
export function stepPruned(head: Head, from: Did, message: RaftMessage): RaftOutput {
  const { log, term, seq, hash } = head;
  if (message.type === 'append') {
    const isHeartbeat = message.term === term && message.commits.length === 0 && message.prev.hash === hash;
    if (!isHeartbeat && message.term >= term) return { needs: 'pruned log' };
    return { messages: [[from, { type: 'appendResponse', log, term, matched: isHeartbeat ? seq : undefined }]] };
  }
  if (message.type !== 'requestVote') return {};
  // A candidate that is behind the head cannot bring the log back, and must not win either.
  const isBehind = message.term < term || message.tip.seq < seq;
  return isBehind
    ? { messages: [[from, { type: 'voteResponse', log, term, tip: { term, seq } }]] }
    : { needs: 'pruned log' };
}
