/** Watches every write to every drive, so that a committed entry cannot be replaced on any node, however briefly, unseen. */
import { decodeTrusted, hashOf } from '../../src/protocol/codec.js';
import type { Head } from '../../src/protocol/commit.js';
import { agentLogId, kindOf, type LogId } from '../../src/protocol/ids.js';
import { tagOf } from '../../src/protocol/room.js';
import type { Signed } from '../../src/protocol/signed.js';
import { checked, ifWhole } from '../../src/state/checksum.js';
import type { DiskWrite } from '../../src/state/disk.js';
import type { PrunedLog } from '../../src/state/logs.js';
import { commitKey } from '../../src/state/tails.js';
import type { Backup, Machine } from '../../test/sim/machine.js';
import { CommitTree, type Entry, leadsTo, lineTo } from './commit-tree.js';
import { Losses } from './losses.js';
import type { Recorder } from './recorder.js';
import type { Signatures } from './signatures.js';

const HEAD_KEY = /^[^/]+\/(?:heads\/[^/]+|(pruned))\/(.+)$/;
const CONTENT_KEY = /^[^/]+\/(commits|chunks)\/([^/]+)\/(\d+)$/;

/** One machine's copy of one log. A pruned log keeps its head. */
interface Copy {
  readonly head: Head;
  readonly last: Entry;
  readonly isPruned: boolean;
}

export interface LogObserver {
  /** The first drive to hold a commit has stored it, which need not mean that it is committed. */
  stored?(entry: Entry): void;
  /** The first machine has committed it. */
  committed?(entry: Entry): void;
  /** For each machine that commits it. */
  appended?(entry: Entry, machine: Machine): void;
  /** After the others, for each batch, and with all of a drive that has been replaced. */
  written?(machine: Machine, batch: readonly DiskWrite[], isWholeDrive: boolean): void;
}

const describe = ({ log, seq, hash, acts }: Entry): string =>
  `commit ${seq} of ${kindOf(log)} ${log.slice(-6)}, ${hash.slice(0, 4)} ${acts.map(({ intent }) => intent.type)}`;

export class CommittedLogs {
  readonly tree = new CommitTree();
  readonly losses = new Losses();
  readonly observers: LogObserver[] = [];
  /** For each log, every entry that any machine has committed, by its number. */
  readonly #committed = new Map<string, Entry[][]>();
  readonly #copies = new Map<Machine, Map<string, Copy>>();
  /** The hashes of acts and commits that were signed in another agent's name. */
  readonly #forgeries = new Set<string>();
  readonly #mayPrune = new Set<Machine>();

  constructor(
    private readonly recorder: Recorder,
    private readonly signatures: Signatures,
  ) {}

  allowPruning(machine: Machine): void {
    this.#mayPrune.add(machine);
  }

  noteForgery(body: Uint8Array): void {
    this.#forgeries.add(hashOf(body));
  }

  written(machine: Machine, batch: readonly DiskWrite[]): void {
    this.#learn(batch);
    const copies = this.#copiesOn(machine);
    const moved = this.#copiesIn(batch);
    for (const [log, copy] of moved) {
      const before = copies.get(log);
      if (copy) copies.set(log, copy);
      else copies.delete(log);
      if (before && !leadsTo(before.last, copy?.last)) this.#checkLeft(machine, before, copy, batch);
      if (copy) this.#headMoved(machine, before, copy);
    }
    for (const observer of this.observers) observer.written?.(machine, batch, false);
  }

  /** Call when a machine's drive has been put back or repaired. `before` is what it held, undamaged. */
  replaced(machine: Machine, before: Backup, isDetected: boolean): void {
    const now = [...machine.drive.entries];
    const copies = new Map([...this.#copiesIn(now)] as [string, Copy][]);
    const kept = new Set(this.#commitsIn(now));
    const dropped = this.#commitsIn([...before]).filter((entry) => !kept.has(entry));
    const others = [...this.#copies.keys()].filter((other) => other !== machine);
    // A first commit is sent once it is stored, so a member may yet commit one that no drive shows as committed.
    const firsts = new Map(dropped.flatMap((entry) => (entry.seq === 0 ? [[entry.log, entry] as const] : [])));
    for (const [, [[first] = []]] of this.#committed) if (first) firsts.set(first.log, first);
    for (const [log, first] of firsts) {
      const seqOn = (other: Machine): number =>
        this.isStoredOn(other, log) ? (this.lastOn(other, log) as Entry).seq : -1;
      this.losses.add({
        machine,
        first,
        isDetected,
        keptSeq: copies.get(log)?.head.seq ?? -1,
        dropped: dropped.filter((entry) => entry.log === log),
        sharedSeq: Math.min(...others.map(seqOn)),
      });
    }
    this.#copies.set(machine, copies);
    // A repair commits what a leader without deputies had only stored.
    for (const entry of this.linesOn(machine)) if (!this.isCommitted(entry)) this.#commit(machine, entry);
    for (const observer of this.observers) observer.written?.(machine, now, true);
  }

  /** Those that lack, and have not pruned, an entry that another of them has or that cannot have been lost. */
  lagging<Member extends Machine>(members: readonly Member[]): Member[] {
    const lagging = new Set<Member>();
    for (const [log, committed] of this.#committed) {
      const last = this.lastAmong(members, log);
      const isWhole = !committed
        .slice((last?.seq ?? -1) + 1)
        .flat()
        .some((entry) => !this.losses.mayLose(entry));
      for (const member of members) {
        const copy = this.#copiesOn(member).get(log);
        // A pruned head cannot be offered to the leader, so it stays where it is if its branch is lost.
        const isPrunedAndLost = copy?.isPruned && this.losses.mayLose(copy.last) && !leadsTo(copy.last, last);
        if (!isPrunedAndLost && !(isWhole && copy?.last === last)) lagging.add(member);
      }
    }
    return [...lagging];
  }

  /** The furthest head that any of them stores, or else that any has pruned and that cannot have been lost. */
  lastAmong(members: readonly Machine[], log: string): Entry | undefined {
    const copies = members.flatMap((member) => this.#copiesOn(member).get(log) ?? []);
    const lasts = copies.filter(({ last, isPruned }) => !isPruned || !this.losses.mayLose(last));
    return lasts.sort((a, b) => b.last.seq - a.last.seq)[0]?.last;
  }

  headOn(machine: Machine, log: string): Head | undefined {
    return this.#copiesOn(machine).get(log)?.head;
  }

  lastOn(machine: Machine, log: string): Entry | undefined {
    return this.#copiesOn(machine).get(log)?.last;
  }

  /** The last commit of its agent log that a machine's drive holds, committed or not. */
  lastOfOwnLog(machine: Machine): Entry | undefined {
    const prefix = `/commits/${agentLogId(this.tree.entries[0]?.room ?? '', machine.did)}/`;
    const own = [...machine.drive.entries].filter(([key]) => key.includes(prefix));
    return this.#commitsIn(own.sort(([a], [b]) => (a < b ? -1 : 1)).slice(-1))[0];
  }

  linesOn(machine: Machine): Entry[] {
    return [...this.#copiesOn(machine).values()].flatMap(({ last }) => lineTo(last));
  }

  /** Whether nodes may see two branches of a log. */
  mayFork(log: string): boolean {
    const isCut = (): boolean => this.tree.entries.some((entry) => entry.log === log && this.losses.mayBeCut(entry));
    return this.losses.mayFork(log) || isCut();
  }

  /** Every committed entry that the machine holds, or has pruned. */
  heldBy(machine: Machine): Set<Entry> {
    return new Set([...this.#copiesOn(machine).values()].flatMap(({ last }) => [...this.tree.heldWith(last)]));
  }

  isStoredOn(machine: Machine, log: string): boolean {
    return this.#copiesOn(machine).get(log)?.isPruned === false;
  }

  /** Whether the machine's copy starts from a snapshot. */
  isCompactedOn(machine: Machine, log: string): boolean {
    const last = this.lastOn(machine, log);
    return last !== undefined && machine.drive.entries.has(`${tagOf(last.room)}/bases/${log}`);
  }

  isCommitted(entry: Entry): boolean {
    return this.#committed.get(entry.log)?.[entry.seq]?.includes(entry) ?? false;
  }

  #copiesOn(machine: Machine): Map<string, Copy> {
    const copies = this.#copies.get(machine) ?? new Map<string, Copy>();
    this.#copies.set(machine, copies);
    return copies;
  }

  #learn(batch: readonly DiskWrite[]): void {
    // A parent comes before its children, since the numbers in the keys are padded.
    for (const [key, value] of batch.filter(([key]) => CONTENT_KEY.test(key)).sort(([a], [b]) => (a < b ? -1 : 1))) {
      const [, table, name = '', index] = CONTENT_KEY.exec(key) ?? [];
      if (!value) continue;
      const record = checked(key, value);
      if (table === 'chunks') this.tree.addChunk(name, Number(index), record);
      const entry = table === 'commits' && this.tree.add(name as LogId, decodeTrusted<Signed>(record));
      if (entry) for (const observer of this.observers) observer.stored?.(entry);
    }
  }

  #commitsIn(records: readonly DiskWrite[]): Entry[] {
    return records
      .filter(([key]) => CONTENT_KEY.exec(key)?.[1] === 'commits')
      .flatMap(([key, value]) => (value && ifWhole(key, value)) ?? [])
      .flatMap((record) => this.tree.get(hashOf(decodeTrusted<Signed>(record).body)) ?? []);
  }

  /** A log whose head the batch deletes has no copy. */
  #copiesIn(batch: readonly DiskWrite[]): Map<string, Copy | undefined> {
    const copies = new Map<string, Copy | undefined>();
    for (const [key, value] of batch) {
      const [, pruned, log] = HEAD_KEY.exec(key) ?? [];
      if (!log) continue;
      const record = value && checked(key, value);
      const head = record && (pruned ? decodeTrusted<PrunedLog>(record).head : decodeTrusted<Head>(record));
      const copy = head && { head, last: this.tree.get(head.hash) as Entry, isPruned: Boolean(pruned) };
      copies.set(log, copy ?? copies.get(log));
    }
    return copies;
  }

  /** A node leaves a commit only for a branch that has superseded it, or because a removal has cut it off. */
  #checkLeft({ name }: Machine, { last, isPruned }: Copy, now: Copy | undefined, batch: readonly DiskWrite[]): void {
    const { losses, recorder } = this;
    const { log, seq } = last;
    // A leader stores its resolution in the batch in which it changes branch, and commits it afterwards.
    const stored = this.#commitsIn(batch).filter((entry) => now && entry.log === log && leadsTo(now.last, entry));
    const held = new Set([now?.last, ...stored].flatMap((entry) => [...this.tree.heldWith(entry)]));
    if (losses.mayBeCut(last)) recorder.count('logs cut back');
    else if (!losses.mayLose(last)) recorder.violate(`Final: ${name} gave up commit ${seq} of ${log}`);
    else if (!isPruned && !held.has(last))
      recorder.violate(`Kept: ${name} gave up commit ${seq} of ${log}, which nothing had superseded`);
  }

  #headMoved(machine: Machine, before: Copy | undefined, { last, isPruned }: Copy): void {
    const { recorder } = this;
    if (isPruned && !this.#mayPrune.has(machine)) recorder.violate(`Final: ${machine.name} pruned ${last.log} unasked`);
    if (isPruned !== (before?.isPruned ?? false)) recorder.count(isPruned ? 'logs pruned' : 'pruned logs refetched');
    recorder.trace(`${machine.name} has ${describe(last)}`);
    const isOnward = before && leadsTo(before.last, last);
    for (const entry of lineTo(last, isOnward ? before.last.seq + 1 : 0)) {
      if (!this.isCommitted(entry)) this.#commit(machine, entry);
      this.#checkVerified(machine, entry);
      for (const observer of this.observers) observer.appended?.(entry, machine);
    }
  }

  #commit({ name }: Machine, entry: Entry): void {
    const { recorder, losses } = this;
    const { log, seq, hash, acts, votes, consent } = entry;
    const committed = this.#committed.get(log) ?? [];
    const rivals = committed[seq] ?? [];
    committed[seq] = [...rivals, entry];
    this.#committed.set(log, committed);
    if (!losses.mayLose(entry) && !rivals.every((rival) => losses.mayLose(rival)))
      recorder.violate(`Final: ${name} committed a second commit ${seq} of ${log}`);
    if ([hash, ...acts.map(({ id }) => id)].some((id) => this.#forgeries.has(id)))
      recorder.violate(`Attributable: ${name} committed a forgery as commit ${seq} of ${log}`);
    recorder.count('commits');
    if (votes) recorder.count('elections');
    if (consent) recorder.count('handovers');
    for (const observer of this.observers) observer.committed?.(entry);
  }

  /** Each node must check a signature for itself, so there are at least as many checks as nodes that received it. */
  #checkVerified(machine: Machine, { room, log, seq, by, signed, receivers }: Entry): void {
    // It may have skipped to a snapshot.
    if (this.isCompactedOn(machine, log) && !machine.drive.entries.has(`${tagOf(room)}/commits/${commitKey(log, seq)}`))
      return;
    if (by !== machine.did) receivers.add(machine);
    if (this.signatures.timesAccepted(signed.sig) < receivers.size)
      this.recorder.violate(`Attributable: ${machine.name} stored a commit of ${log} without verifying its signature`);
  }
}
