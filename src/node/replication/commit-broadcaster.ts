/**
 * Sends this node's commits to the room. Whoever waits for one gets it at once, on the open stream. The rest get them in
 * batches, which cost far less to send and to read. What is lost either way is left to sync.
 */
import type { Did } from '../../identity/did.js';
import type { Commit } from '../../protocol/commit.js';
import { kindOf } from '../../protocol/ids.js';
import { inFrames, type Signed } from '../../protocol/signed.js';
import { chainEdit } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';

/** Between batches, since each is a write to every neighbour. A commit after such a pause goes to everyone at once. */
const batchMsAmong = (neighbours: number): number => Math.min(500, Math.max(25, 5 * neighbours));

/** A new log, a change of leader, a resolved fork, or an agent's own doc, whose cards must not arrive after the result that follows them. */
function concernsAll({ log, charter, consent, votes, resolves }: Commit): boolean {
  return kindOf(log) === 'agent' || (charter ?? consent ?? votes ?? resolves) !== undefined;
}

export class CommitBroadcaster {
  #batch: Signed[] = [];
  /** How much of the batch each member has had already. */
  readonly #sent = new Map<Did, number>();
  #lastBatchAt = Number.NEGATIVE_INFINITY;
  readonly #due: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly did: Did,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
  ) {
    this.#due = ready.timer();
  }

  /** For stored commits that are safe to commit, in order. */
  add(commits: readonly Commit[]): void {
    if (commits.length === 0) return;
    for (const { signed } of commits) this.#batch.push(signed);
    const waiting = this.#agentsWaitingFor(commits);
    const waitMs = this.#lastBatchAt + batchMsAmong(this.roster.neighbours.size) - this.ready.time.monotonic();
    if (waitMs <= 0 || commits.some(concernsAll) || !this.#canStreamTo(waiting)) {
      this.flush();
      return;
    }
    this.#streamTo(waiting);
    this.#due.within(waitMs);
  }

  tick(): void {
    if (this.#due.fires()) this.flush();
  }

  flush(): void {
    this.#due.clear();
    if (this.#batch.length === 0) return;
    const live = [...this.roster.members()].flatMap(({ by }) => (by === this.did ? [] : by));
    // Gossip is written to every neighbour too, and they then pass it on to each other.
    if (this.#canStreamTo(live)) this.#streamTo([...this.roster.neighbours]);
    else for (const commits of inFrames(this.#batch)) this.ready.broadcast({ type: 'commits', commits });
    this.#batch = [];
    this.#sent.clear();
    this.#lastBatchAt = this.ready.time.monotonic();
  }

  /** Those whose acts or attempts the commits concern. Whoever is granted a step comes first, since work waits on that. */
  #agentsWaitingFor(commits: readonly Commit[]): Did[] {
    const [granted, others]: [Did[], Did[]] = [[], commits.flatMap(({ acts }) => acts.map(({ by }) => by))];
    for (const edit of commits.flatMap((commit) => this.ledger.editsOf(commit))) {
      for (const { table, value } of chainEdit(edit)?.changes ?? [])
        if (table === 'attempts') (value.outcome === 'running' ? granted : others).push(value.agent);
    }
    const agents = new Set([...granted, ...others]);
    agents.delete(this.did);
    return [...agents];
  }

  #canStreamTo(agents: readonly Did[]): boolean {
    return agents.every((agent) => this.roster.neighbours.has(agent));
  }

  #streamTo(agents: readonly Did[]): void {
    const sentTo = (agent: Did): number => this.#sent.get(agent) ?? 0;
    for (const sent of new Set(agents.map(sentTo))) {
      const alike = agents.filter((agent) => sentTo(agent) === sent);
      for (const commits of inFrames(this.#batch.slice(sent)))
        this.ready.sendDirect(alike, { type: 'commits', commits });
    }
    for (const agent of agents) this.#sent.set(agent, this.#batch.length);
  }
}
