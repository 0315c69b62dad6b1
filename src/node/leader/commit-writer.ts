import { SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import type { Commit } from '../../protocol/commit.js';
import type { LogId } from '../../protocol/ids.js';
import { chainEdit } from '../../state/doc.js';
import type { Context } from '../context.js';
import type { Ledger } from '../log/ledger.js';
import type { CommitBroadcaster } from '../replication/commit-broadcaster.js';
import { Alarm } from '../shared/timers.js';
import { Batch } from './batch.js';

interface Job {
  lingerMs: number;
  task(batch: Batch): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/**
 * The one writer of the logs that this node leads in a room. Jobs that arrive together share a batch: they are decided
 * in order, signed once and synced once, and nobody hears of any of it until the disk has.
 */
export class CommitWriter {
  #jobs: Job[] = [];
  #batch: Promise<void> | undefined;
  #closed: SocietyError | undefined;
  readonly #alarm: Alarm;

  constructor(
    private readonly node: Pick<Context, 'identity' | 'clock' | 'store' | 'events'>,
    private readonly ledger: Ledger,
    private readonly broadcaster: CommitBroadcaster,
    /** A commit is on this node's disk, and waits for a majority. */
    private readonly onStored: (log: LogId) => void,
  ) {
    this.#alarm = new Alarm(node.clock, () => {
      // A task can ask for a batch from within one. Two at once would sign two commits for one place in a log.
      if (this.#batch) return;
      this.#batch = this.#takeTurn().then(() => {
        this.#batch = undefined;
        for (const { lingerMs } of this.#jobs) this.#alarm.within(lingerMs);
      });
    });
  }

  /**
   * Resolves to the task's result once what it recorded is on the disk, and published unless it needs a majority. It may
   * wait `lingerMs` for membership.
   */
  write<T>(task: (batch: Batch) => T, lingerMs = 0): Promise<T> {
    if (this.#closed) return Promise.reject(this.#closed);
    if (!this.#batch) this.#alarm.within(lingerMs);
    return new Promise((resolve, reject) => this.#jobs.push({ task, lingerMs, resolve, reject }));
  }

  /** There is membership enough. */
  stopLingering(): void {
    for (const job of this.#jobs) job.lingerMs = 0;
    if (!this.#batch && this.#jobs.length > 0) this.#alarm.within(0);
  }

  /** Runs `change` at a moment when everything that this node has written is on its disk. */
  async betweenTurns(change: () => unknown): Promise<void> {
    while (this.#batch) await this.#batch;
    if (!this.#closed) change();
  }

  /** For stored commits that are safe to publish, in order. */
  publish(commits: readonly Commit[]): void {
    if (commits.length === 0) return;
    this.broadcaster.carry(commits, this.#agentsWaitingFor(commits));
    for (const commit of commits) this.ledger.publishStored(commit.log, commit.seq);
  }

  async close(reason: SocietyError): Promise<void> {
    this.#closed = reason;
    this.#alarm.clear();
    for (const job of this.#jobs.splice(0)) job.reject(reason);
    await this.#batch;
    this.broadcaster.flush();
  }

  #agentsWaitingFor(commits: readonly Commit[]): Set<Did> {
    const agents = new Set<Did>();
    for (const commit of commits) {
      for (const { by } of commit.acts) agents.add(by);
      for (const edit of this.ledger.editsOf(commit)) {
        for (const { table, value } of chainEdit(edit)?.changes ?? [])
          if (table === 'attempts') agents.add(value.agent);
      }
    }
    return agents;
  }

  async #takeTurn(): Promise<void> {
    const batch = new Batch(this.node, this.ledger);
    const done = this.#jobs.splice(0).flatMap((job) => {
      try {
        return { job, result: job.task(batch) };
      } catch (error) {
        job.reject(error);
        return [];
      }
    });

    try {
      const sealed = batch.seal();
      if (sealed.length > 0) {
        for (const { commit, edits } of sealed) this.ledger.stage(commit, edits);
        await this.node.store.flush();
        const commits = sealed.map(({ commit }) => commit);
        const waiting = commits.filter((commit) => this.ledger.needsMajority(commit));
        this.publish(commits.filter((commit) => !this.ledger.needsMajority(commit)));
        for (const log of new Set(waiting.map((commit) => commit.log))) this.onStored(log);
      }
      for (const { job, result } of done) job.resolve(result);
    } catch (error) {
      // The ledger now has commits that the disk lacks, so there is no later moment at which they may be sent or counted.
      this.#closed ??= new SocietyError('closed', 'The node has stopped.');
      this.node.events.report(error);
      for (const { job } of done) job.reject(error);
    }
  }
}
