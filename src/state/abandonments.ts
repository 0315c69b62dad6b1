/**
 * Which of a room's logs are abandoned, worked out from its agent docs. An abandonment is laid over a doc's committed
 * state and changes no record, so the outcome is the same whether it arrives before or after the leader's commits.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Did } from '../identity/did.js';
import { kindOf, type LogId, MAIN_DOC, parseDocId } from '../protocol/ids.js';
import { type Abandonment, abandonmentAmong, wasEverEntitled } from '../rules/abandonment.js';
import type { AgentState } from '../rules/agent/state.js';
import { signedAuthority } from '../rules/mission/authority.js';
import { type AgentDoc, CHAIN_DOC, type Doc, MISSION_DOC } from './doc.js';
import type { Logs } from './logs.js';

interface Docs {
  readonly room: string;
  readonly logs: Logs;
  doc(id: string): Doc | undefined;
  liveDocs(): Iterable<Doc>;
  agentDocs(): Iterable<AgentDoc>;
  leaderOf(log: LogId): Did | undefined;
  pin(doc: Doc): void;
  unpark(id: string): void;
}

type Agents = readonly (readonly [Did, AgentState])[];
type Members = Parameters<typeof wasEverEntitled>[0];

export class Abandonments {
  /** The abandoned logs of which this node is the leader or a voter, and so may have to commit the end. */
  readonly own = new Set<LogId>();
  /** Every log that some record names, with the abandonment that counts, if one does. */
  readonly #named = new Map<LogId, Abandonment | undefined>();
  #members: Members | undefined;

  constructor(
    private readonly docs: Docs,
    private readonly self: Did,
  ) {}

  /** Call once the docs have loaded. Those that had finished and left memory were summarised with their abandonments already. */
  open(members: Members): void {
    this.#members = members;
    const agents = this.#agents();
    for (const log of logsAmong(agents.flatMap(([, { abandonments }]) => [...abandonments.keys()]))) {
      this.#settle(log, agents);
      // A repair parks chains before it has read who abandoned them.
      if (this.of(log)) this.docs.unpark(log);
    }
    for (const doc of this.docs.liveDocs()) this.#show(doc);
  }

  of(log: LogId): Abandonment | undefined {
    return this.#named.get(log);
  }

  /** Whether some record names the log, even one that does not count. */
  isNamed(log: LogId): boolean {
    return this.#named.has(log);
  }

  /** For each doc that comes into memory. Its log may have been unknown when the record arrived. */
  mark(doc: Doc): void {
    if (!this.#named.has(doc.log)) return;
    this.#settle(doc.log, this.#agents());
    this.#show(doc);
  }

  /** Looks again at the records with these keys, or at all. Returns the docs that now show something else. */
  refresh(keys?: readonly string[]): Doc[] {
    const agents = this.#agents();
    const all = (): string[] => [...this.#named.keys(), ...agents.flatMap(([, one]) => [...one.abandonments.keys()])];
    return logsAmong(keys ?? all()).flatMap((log) => {
      const before = this.of(log);
      this.#settle(log, agents);
      if (isDeepStrictEqual(before, this.of(log))) return [];
      const main = this.docs.doc(log);
      const cycle = main?.is(MISSION_DOC) && main.state.runningChain;
      return [cycle ? this.docs.doc(cycle) : undefined, main].flatMap((doc) => {
        if (!doc || !(doc.is(CHAIN_DOC) || doc.is(MISSION_DOC))) return [];
        const hadEnded = doc.state.finished && !doc.state.isAbandoned;
        this.#show(doc);
        if (hadEnded) return [];
        // So that its summary is written again.
        this.docs.pin(doc);
        return doc;
      });
    });
  }

  #settle(log: LogId, agents: Agents): void {
    const records = agents.flatMap(([did, { abandonments }]) => {
      const record = abandonments.get(log);
      return record ? [[did, record] as const] : [];
    });
    const [members, approvers] = [this.#members, this.#approversOf(log)];
    const isEntitled = (did: Did): boolean => !!members && wasEverEntitled(members, did, approvers ?? []);
    const abandonment = approvers && abandonmentAmong(records, this.self, isEntitled);
    this.#named.set(log, abandonment);
    const mayLead = abandonment && [this.docs.leaderOf(log), ...this.docs.logs.voters(log)].includes(this.self);
    if (mayLead) this.own.add(log);
    else this.own.delete(log);
    // A mission that was loaded just now, to learn its approvers, has not been told.
    const mission = kindOf(log) === 'mission' ? this.docs.doc(log) : undefined;
    if (mission) this.#show(mission);
  }

  /** A pruned log has no charter left to judge by, and nothing to show. */
  #approversOf(log: LogId): readonly Did[] | undefined {
    const doc = kindOf(log) === 'mission' ? this.docs.doc(log) : undefined;
    if (!doc?.is(MISSION_DOC) || !this.#members) return this.docs.logs.charter(log)?.approvers;
    return signedAuthority(doc.state, this.docs.room, this.#members.standing).approvers;
  }

  #show(doc: Doc): void {
    if (doc.is(CHAIN_DOC) || doc.is(MISSION_DOC)) doc.state.abandonment = this.of(doc.log);
  }

  #agents(): Agents {
    return [...this.docs.agentDocs()].map(({ log, state }) => [this.docs.leaderOf(log) as Did, state] as const);
  }
}

/** A peer chooses its records' keys, so any that is no chain or mission is left out. */
function logsAmong(keys: readonly string[]): LogId[] {
  return [...new Set(keys)].flatMap((key) => {
    const { log, name } = parseDocId(key) ?? {};
    return log === key && name === MAIN_DOC && kindOf(log) !== 'agent' ? log : [];
  });
}
