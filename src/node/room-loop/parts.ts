/** Builds one room's parts. Only the loop holds them all. */

import type { Did } from '../../identity/did.js';
import { tagOf } from '../../protocol/room.js';
import { Signer } from '../../protocol/signer.js';
import type { Secrets } from '../../secrets/secrets.js';
import type { RoomRecord } from '../../state/room-records.js';
import type { Store } from '../../state/store.js';
import { RaftGroups } from '../consensus/raft-groups.js';
import type { Events } from '../events.js';
import { Leader } from '../leader/leader.js';
import { Compactor } from '../log/compactor.js';
import { Ledger } from '../log/ledger.js';
import { Sweeper } from '../log/sweeper.js';
import { Membership } from '../membership/membership.js';
import type { FileStore } from '../ports/file-store.js';
import type { Cancel, Ports } from '../ports/index.js';
import type { Tracer } from '../ports/tracer.js';
import { Projections } from '../projections/projections.js';
import type { Reputation } from '../projections/reputation.js';
import { Replication } from '../replication/replication.js';
import { StoredFiles } from '../replication/stored-files.js';
import type { Inputs, Room } from '../room.js';
import type { InputQueue } from '../shared/input-queue.js';
import { LiveOutput } from '../shared/live-output.js';
import { Ready } from '../shared/ready.js';
import { type Ask, Requests } from '../shared/requests.js';
import type { Self } from '../shared/self.js';
import type { Uploads } from '../shared/uploads.js';
import type { Watch } from '../shared/watch.js';
import { AbandonedLogs } from '../worker/abandoned-logs.js';
import { AttemptTracker } from '../worker/attempt-tracker.js';
import { Outbox } from '../worker/outbox.js';
import type { Slots } from '../worker/slots.js';
import { StandingClaims } from '../worker/standing-claims.js';

/** What the loops of one node share. */
export interface Host extends Omit<Ports, 'disk'> {
  readonly self: Self;
  readonly store: Store;
  readonly fileStore: FileStore;
  readonly uploads: Uploads;
  readonly events: Events;
  readonly watch: Watch;
  readonly secrets: Secrets;
  readonly reputation: Reputation;
  readonly slots: Slots;
  readonly tracer?: Tracer;
  /** Aborted when the node begins to close. */
  readonly closing: AbortSignal;
  /** Stops the node at once. It halts every loop. */
  fail(error: unknown): void;
}

export type Parts = ReturnType<typeof createParts>;

/** `queue` is the loop's, and `dialled` the members that it keeps in touch with. */
export function createParts(
  host: Host,
  record: RoomRecord,
  queue: () => InputQueue<Inputs>,
  dialled: ReadonlyMap<Did, Cancel>,
) {
  const { store, clock, entropy, slots } = host;
  const self = host.self.inRoom();
  const { id } = record.key;
  const submit: Room['submit'] = (name, ...args) => queue().submit(name, ...args);
  const post: Room['post'] = (name, ...args) => queue().post(name, ...args);
  const ask = ((peer, query) => submit('ask', peer, query)) as Ask;

  const ready = new Ready(clock, host.events);
  const signer = new Signer(self.identity, id);
  const ledger = new Ledger(store, signer, entropy, self.features);
  const membership = new Membership(ready, self, signer, record, () => ledger.agents(), host);
  const { presence } = membership;
  const projections = new Projections(ready, self, ledger, store, host.reputation);
  const { quotas, knowledge, spending } = projections;
  const outbox = new Outbox(ready, signer, ledger, presence, entropy);
  const attempts = new AttemptTracker(ready, self, ledger, outbox, slots);
  const output = new LiveOutput(clock, host.watch, signer);
  const sweeper = new Sweeper(clock, store, signer, ledger, quotas);
  const files = new StoredFiles(host.fileStore, host.uploads, tagOf(id), ledger.blobs);

  const room: Room = {
    ...{ id, submit, post, ask, ledger, presence, attempts, outbox, knowledge, quotas, signer, sweeper, files, self },
    spending,
    output,
    directory: membership.members,
    get isOpen() {
      return !queue().isClosed;
    },
    get standing() {
      return self.standing;
    },
    get isKeyUnsafe() {
      return membership.keyring.isUnsafe;
    },
    get key() {
      return membership.keyring.key;
    },
    get shutOut() {
      return membership.shutOut.warning;
    },
    get isDialling() {
      return dialled.size > 0;
    },
    members: () => membership.known(),
  };

  return {
    ...{ host, room, ready, signer, ledger, sweeper, membership, projections, outbox, attempts, output },
    compactor: new Compactor(self.did, store, ledger, sweeper, quotas),
    claims: new StandingClaims(ready, self, signer, ledger, presence, slots),
    abandoned: new AbandonedLogs(self.did, ledger, presence, outbox),
    requests: new Requests(ready, entropy),
    raft: new RaftGroups(ready, self, signer, ledger, presence, entropy, store.table(tagOf(id), 'ballots')),
    replication: new Replication(ready, self, signer, ledger, presence, host, { submit, ask }, quotas, files),
    leader: new Leader(ready, signer, ledger, presence, entropy),
    eviction: ready.timer(),

    /** Runs slow work beside the loop. Its outcome comes back as an input, and an exception in it stops the node. */
    spawn<Result>(task: Promise<Result>): Promise<Result> {
      task.catch((error: unknown) => queue().isClosed || host.closing.aborted || host.fail(error));
      return task;
    },
  };
}
