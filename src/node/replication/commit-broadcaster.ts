/**
 * Sends this node's commits to the room. Whoever waits for one gets it at once, on the open stream. The rest get them in
 * batches, which cost far less to send and to read. In a large room a batch goes to a few members, who pass it on down a
 * tree, so the copies that this node sends do not grow with the room. What is lost either way is left to sync.
 */
import type { Did } from '../../identity/did.js';
import type { Commit } from '../../protocol/commit.js';
import { kindOf } from '../../protocol/ids.js';
import type { Beat } from '../../protocol/messages.js';
import { inFrames, type Signed } from '../../protocol/signed.js';
import { isLargeRoom } from '../../rules/swarm/health.js';
import { chainEdit } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import type { CommitForwarder } from './commit-forwarder.js';
import { planRoute } from './routes.js';

/** In a large room, once more members than this wait for commits, every commit goes down the tree at once instead. */
const MAX_STREAMS = 8;
/** A tree is kept this long, since commits that take different paths can overtake each other. */
const TURN_MS = 5_000;

/** Between batches, since each is a frame for every member. A commit after such a pause goes to everyone at once. */
const batchMsAmong = (others: number): number => Math.min(500, Math.max(25, 5 * others));

/** A new log, a change of leader, a resolved fork, or an agent's own doc, whose cards must not arrive after the result that follows them. */
function concernsAll({ log, charter, consent, votes, resolves }: Commit): boolean {
  return kindOf(log) === 'agent' || (charter ?? consent ?? votes ?? resolves) !== undefined;
}

export class CommitBroadcaster {
  #batch: Signed[] = [];
  /** How much of the batch each member has had already. */
  readonly #sent = new Map<Did, number>();
  /** When each member was last granted a step, if that was within `TURN_MS`. */
  readonly #grantedAt = new Map<Did, number>();
  #lastBatchAt = Number.NEGATIVE_INFINITY;
  readonly #due: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly did: Did,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly forwarder: Pick<CommitForwarder, 'send'>,
  ) {
    this.#due = ready.timer();
  }

  /** For stored commits that are safe to commit, in order. */
  add(commits: readonly Commit[]): void {
    if (commits.length === 0) return;
    for (const { signed } of commits) this.#batch.push(signed);
    const { granted, waiting } = this.#agentsWaitingFor(commits);
    const waitMs = this.#lastBatchAt + batchMsAmong(this.roster.size - 1) - this.ready.time.monotonic();
    const areTooMany = isLargeRoom(this.roster.size) && this.#areTooMany(granted, waiting);
    if (waitMs <= 0 || areTooMany || commits.some(concernsAll) || !this.#canStreamTo(waiting)) {
      // The tree has more hops, and a member on the way may be slow.
      if (isLargeRoom(this.roster.size) && !areTooMany)
        this.#streamTo(waiting.filter((agent) => this.roster.neighbours.has(agent)));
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
    const others = [...this.roster.members()].filter(({ by }) => by !== this.did);
    const isSent = isLargeRoom(this.roster.size) ? this.#sendDownTree(others) : this.#streamToAll(others);
    // Gossip finds a path where none is known, but brings each member several copies.
    if (!isSent) for (const commits of inFrames(this.#batch)) this.ready.broadcast({ type: 'commits', commits });
    this.#batch = [];
    this.#sent.clear();
    this.#lastBatchAt = this.ready.time.monotonic();
  }

  #streamToAll(others: readonly Beat[]): boolean {
    if (!this.#canStreamTo(others.map(({ by }) => by))) return false;
    this.#streamTo([...this.roster.neighbours]);
    return true;
  }

  #sendDownTree(others: readonly Beat[]): boolean {
    const route = planRoute(this.roster.neighbours, others, Math.floor(this.ready.time.monotonic() / TURN_MS));
    if (!route) return false;
    // Or the next commit that they are sent directly could arrive before the end of this batch.
    this.#streamTo([...this.#sent.keys()]);
    for (const commits of inFrames(this.#batch)) this.forwarder.send(commits, route);
    return true;
  }

  /** When work is spread widely, a direct copy overtakes the tree, and its receiver fetches the gap from this node. */
  #areTooMany(granted: readonly Did[], waiting: readonly Did[]): boolean {
    const now = this.ready.time.monotonic();
    for (const [agent, at] of this.#grantedAt) if (now - at > TURN_MS) this.#grantedAt.delete(agent);
    for (const agent of granted) this.#grantedAt.set(agent, now);
    return this.#grantedAt.size > MAX_STREAMS || new Set([...this.#sent.keys(), ...waiting]).size > MAX_STREAMS;
  }

  /** Those whose acts or attempts the commits concern. Whoever is granted a step comes first, since work waits on that. */
  #agentsWaitingFor(commits: readonly Commit[]): { granted: Did[]; waiting: Did[] } {
    const [granted, others]: [Did[], Did[]] = [[], commits.flatMap(({ acts }) => acts.map(({ by }) => by))];
    for (const edit of commits.flatMap((commit) => this.ledger.editsOf(commit))) {
      for (const { table, value } of chainEdit(edit)?.changes ?? [])
        if (table === 'attempts') (value.outcome === 'running' ? granted : others).push(value.agent);
    }
    const agents = new Set([...granted, ...others]);
    agents.delete(this.did);
    return { granted, waiting: [...agents] };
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
