/** Everyone who is known to belong to a room, whether or not they are there now. */
import type { Did } from '../../identity/did.js';
import { enrolmentProof } from '../../protocol/epochs.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { Beat } from '../../protocol/messages.js';
import type { AgentChange, AgentState } from '../../rules/agent/state.js';
import type { Table } from '../../state/store.js';
import type { Time } from '../ports/index.js';
import type { Self } from '../shared/self.js';
import type { Keyring } from './keyring.js';

const ENROLMENT = 'room';

/** What a member's beats last said. `seenAt` is when it last came or went, by this node's clock. */
export interface MemberRecord {
  readonly name: string;
  readonly addresses: readonly string[];
  readonly epoch: number;
  readonly seenAt: number;
  /** The node that runs it, if it is a local agent. */
  readonly owner?: Did;
}

export class Members {
  readonly #met = new Map<Did, MemberRecord>();

  constructor(
    private readonly time: Time,
    private readonly self: Self,
    private readonly table: Table<MemberRecord>,
    private readonly keyring: Keyring,
    private readonly agents: () => Iterable<[Did, AgentState]>,
    private readonly owner: Did | undefined,
  ) {}

  async load(): Promise<void> {
    const entries = (await this.table.entries()).sort(([, a], [, b]) => a.seenAt - b.seenAt);
    for (const [did, record] of entries) this.#met.set(did as Did, record);
  }

  /** An agent is out with the node that runs it. It names that node itself, so a false name harms nobody else. */
  isOut(did: Did): boolean {
    const { standing } = this.self;
    if (standing.removals.size === 0) return false;
    const owner = did === this.self.did ? this.owner : this.#met.get(did)?.owner;
    return standing.isOut(did) || (owner !== undefined && standing.isOut(owner));
  }

  /** Whether a key may be given the present secret. */
  isEntitled(did: Did): boolean {
    return !this.isOut(did) && (this.self.standing.named.has(did) || (this.keyring.roll?.includes(did) ?? false));
  }

  /** Like `all`, but quick, and so without those who are known only from their agent docs. */
  has(did: Did): boolean {
    const { key } = this.keyring;
    const isListed = did === this.self.did || did === key.origin?.founder || this.#met.get(did)?.epoch === key.epoch;
    return this.isEntitled(did) || (isListed && !this.isOut(did));
  }

  nameOf(did: Did): string | undefined {
    return did === this.self.did ? this.self.name : this.#met.get(did)?.name;
  }

  /** The last name known for each agent, whether it is there, away or removed. */
  *names(): Generator<[Did, string]> {
    for (const [did, state] of this.agents()) {
      const name = state.enrolment.get(ENROLMENT)?.name;
      if (name) yield [did, name];
    }
    for (const [did, { name }] of this.#met) yield [did, name];
  }

  /** The agents that say they are run by one of these nodes. */
  agentsOf(owners: readonly Did[]): Did[] {
    const claims = [
      ...this.#met,
      ...[...this.agents()].map(([did, state]) => [did, state.enrolment.get(ENROLMENT)] as const),
    ];
    return [...new Set(claims.flatMap(([did, claim]) => (claim?.owner && owners.includes(claim.owner) ? did : [])))];
  }

  /** Those whose beats this node has heard and who have not been removed since, the latest to come or go first. */
  met(): [Did, MemberRecord][] {
    return [...this.#met].filter(([did]) => this.has(did) || (!this.keyring.roll && !this.isOut(did))).reverse();
  }

  /** Those that this node met under an earlier secret, and that the present roll leaves out. */
  leftOffRoll(): Did[] {
    return this.keyring.roll ? [...this.#met.keys()].filter((did) => !this.has(did) && !this.isOut(did)) : [];
  }

  /** By name where it is known: this node, those entitled to the secret, and those who have shown that they hold it. */
  all(): Map<Did, string | undefined> {
    const { key, roll = [] } = this.keyring;
    const { named, removals } = this.self.standing;
    const names = new Map<Did, string | undefined>(
      [...(key.origin ? [key.origin.founder] : []), ...roll, ...named].map((did) => [did, undefined]),
    );
    for (const [did, state] of this.agents()) {
      const enrolment = state.enrolment.get(ENROLMENT);
      if (enrolment && (names.has(did) || enrolment.proof === enrolmentProof(key, did))) names.set(did, enrolment.name);
    }
    for (const [did, { name, epoch }] of this.#met) if (names.has(did) || epoch === key.epoch) names.set(did, name);
    names.set(this.self.did, this.self.name);
    for (const did of [...removals.keys(), ...this.agentsOf([...removals.keys()])]) names.delete(did);
    return names;
  }

  isNews({ by, addresses, owner }: Beat): boolean {
    const known = this.#met.get(by);
    return (
      known?.epoch !== this.keyring.key.epoch || known.addresses.join() !== addresses.join() || known.owner !== owner
    );
  }

  heard({ by, name, addresses, owner }: Beat): void {
    this.#see(by, { name, addresses, owner, epoch: this.keyring.key.epoch });
    const [longestUnseen] = this.#met.keys();
    if (this.#met.size <= BOUNDS.rememberedMembers || !longestUnseen) return;
    this.#met.delete(longestUnseen);
    this.table.delete(longestUnseen);
  }

  went(member: Did): void {
    const known = this.#met.get(member);
    if (known) this.#see(member, known);
  }

  /** What this node's agent doc still lacks, so that an admin who never meets it puts it on the next roll all the same. */
  enrolment(own: AgentState | undefined): AgentChange[] {
    const { did, name } = this.self;
    const { key, roll } = this.keyring;
    if (!key.origin || key.origin.founder === did || roll?.includes(did)) return [];
    const proof = enrolmentProof(key, did);
    return own?.enrolment.get(ENROLMENT)?.proof === proof
      ? []
      : [{ table: 'enrolment', key: ENROLMENT, value: { name, proof, owner: this.owner } }];
  }

  #see(member: Did, known: Omit<MemberRecord, 'seenAt'>): void {
    const record = { ...known, seenAt: Math.floor(this.time.now()) };
    this.#met.delete(member);
    this.#met.set(member, record);
    this.table.put(member, record);
  }
}
