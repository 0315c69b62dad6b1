/** Hands each input to the part that it is for. */
import type { Did } from '../../identity/did.js';
import type { Received } from '../membership/membership.js';
import type { Inputs } from '../room.js';
import { sliceOf } from '../shared/slices.js';
import { logInputs } from './log-inputs.js';
import type { Parts } from './parts.js';
import { recoveryInputs } from './recovery-inputs.js';
import type { Voting } from './voting.js';
import type { Wiring } from './wiring.js';

export function inputsOf(
  parts: Parts,
  wiring: Wiring,
  voting: Voting,
  frameTaken: (from: Did, frame: Uint8Array) => void,
): Inputs {
  const { host, spawn, ready, signer, membership } = parts;
  const { requests, replication, leader, outbox, attempts, claims, projections } = parts;

  function reply(to: Did, id: string, answer: unknown): void {
    if (answer !== undefined) parts.room.post('send', to, { type: 'answer', id, answer });
  }

  function receive({ message, from }: Received, isDirect: boolean): void {
    const { replicator, queries } = replication;
    switch (message.type) {
      case 'acts':
        for (const act of signer.openActs(message.acts)) leader.receive(act);
        break;
      case 'claimWanted':
        claims.answer(message.leader);
        break;
      case 'claim':
        leader.receiveClaim(message.claim);
        break;
      case 'followingWanted':
        claims.confirm(message.leader, message.logs);
        break;
      case 'following':
        leader.receiveFollowing(message.by, message.logs);
        break;
      case 'refusals':
        for (const refusal of message.refusals) outbox.receiveRefusal(refusal);
        break;
      case 'commits': {
        const commits = signer.openCommits(message.commits);
        if (isDirect && message.route) replication.forwarder.add(commits, message.route);
        const incomplete = inputs.append(commits);
        if (incomplete.length > 0) spawn(replicator.complete(incomplete, from));
        break;
      }
      case 'raft':
        if (isDirect) for (const one of message.messages) voting.step(from, one, 0);
        break;
      case 'query': {
        const { id, query } = message;
        if (query.type !== 'output') spawn(queries.answer({ id, query }, from, isDirect));
        else spawn(parts.output.answer(query, from, isDirect).then((answer) => reply(from, id, answer)));
        break;
      }
      case 'answer':
        requests.receive(from, message);
    }
  }

  const inputs: Inputs = {
    ...logInputs(parts, wiring),
    ...recoveryInputs(parts, wiring),

    frame: (from, frame, isDirect) => {
      frameTaken(from, frame);
      const received = membership.receive(from, frame, isDirect);
      wiring.takeMemberChanges();
      if (received) receive(received, isDirect);
    },
    subscribed: (peer) => membership.subscribed(peer),
    disconnected: (peer) => {
      requests.disconnected(peer);
      replication.sync.disconnected(peer);
      membership.disconnected(peer);
    },

    act: (doc, intent, fallback) =>
      new Promise((resolve, reject) => outbox.send(doc, intent, { resolve, reject }, fallback)),
    claim: (doc, choice) => attempts.claim(doc, choice),
    respond: (doc, response) => new Promise((resolve, reject) => outbox.respond(doc, response, { resolve, reject })),
    reportUsage: (ref, usage) => new Promise((resolve, reject) => outbox.reportUsage(ref, usage, { resolve, reject })),
    offer: (change) => {
      if (change === 'leaving') attempts.isLeaving = true;
      membership.heartbeat.beatWithin(0);
    },
    create: (charter, records, blobs) => leader.create(charter, records, blobs),
    contribute: (write) => leader.agentLog.write(write),
    handOver: (log, consent) => leader.handOver(log, consent),
    invited: (key) => membership.invited(key),
    amend: (amendments) => {
      const isMade = membership.amend(amendments);
      wiring.takeMemberChanges();
      return isMade;
    },
    catchUp: () => spawn(replication.sync.catchUp()),
    fetchBlobs: (blobs, likely) => spawn(replication.blobs.fetchAll(blobs, likely)),
    fetchFile: (file, holder) => spawn(replication.blobs.files.fetch(file, [holder], holder)),
    evict: wiring.evict,
    carried: (act) => leader.receive(act),
    runSlice: (job) => sliceOf(host.clock, job),

    ask: (peer, query) => requests.send(peer, query),
    send: (to, message) => ready.send(to, message),
    flush: () => {
      ready.mustSync = true;
    },
    raft: (from, message, fetches) => voting.step(from, message, fetches),
    resume: (act, checked) => leader.resume(act, checked),
    reflected: (log, cycle, reflection) => leader.reflected(log, cycle, reflection),
    admit: (commit, missing) => projections.quotas.admits(commit, missing),
    hasSpace: (writer, bytes) => projections.quotas.hasSpace(writer, bytes),
    reserve: (writer, file) => projections.quotas.reserve(writer, file),
    charge: (writer, blobs) => projections.quotas.charge(writer, blobs),
  };
  return inputs;
}
