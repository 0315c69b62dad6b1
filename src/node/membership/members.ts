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
}

export class Members {
  readonly #met = new Map<Did, MemberRecord>();

  constructor(
    private readonly time: Time,
    private readonly self: Self,
    private readonly table: Table<MemberRecord>,
    private readonly keyring: Keyring,
  ) {}

  async load(): Promise<void> {
    const entries = (await this.table.entries()).sort(([, a], [, b]) => a.seenAt - b.seenAt);
    for (const [did, record] of entries) this.#met.set(did as Did, record);
  }

  /** Those whose beats this node has heard and who have not been removed since, the latest to come or go first. */
  met(): [Did, MemberRecord][] {
    const { key, roll } = this.keyring;
    return [...this.#met].filter(([did, { epoch }]) => epoch === key.epoch || (roll?.includes(did) ?? true)).reverse();
  }

  /** By name where it is known: this node, those on the roll, and those who have shown that they hold the secret. */
  all(agents: Iterable<[Did, AgentState]>): Map<Did, string | undefined> {
    const { key, roll = [] } = this.keyring;
    const names = new Map<Did, string | undefined>(
      [...(key.origin ? [key.origin.founder] : []), ...roll].map((did) => [did, undefined]),
    );
    for (const [did, state] of agents) {
      const enrolment = state.enrolment.get(ENROLMENT);
      if (enrolment && (names.has(did) || enrolment.proof === enrolmentProof(key, did))) names.set(did, enrolment.name);
    }
    for (const [did, { name, epoch }] of this.#met) if (names.has(did) || epoch === key.epoch) names.set(did, name);
    return names.set(this.self.did, this.self.name);
  }

  isNews({ by, addresses }: Beat): boolean {
    const known = this.#met.get(by);
    return known?.epoch !== this.keyring.key.epoch || known.addresses.join() !== addresses.join();
  }

  heard({ by, name, addresses }: Beat): void {
    this.#see(by, { name, addresses, epoch: this.keyring.key.epoch });
    const [longestUnseen] = this.#met.keys();
    if (this.#met.size <= BOUNDS.rememberedMembers || !longestUnseen) return;
    this.#met.delete(longestUnseen);
    this.table.delete(longestUnseen);
  }

  went(member: Did): void {
    const known = this.#met.get(member);
    if (known) this.#see(member, known);
  }

  /** What this node's agent doc still lacks, so that a founder who never meets it puts it on the next roll all the same. */
  enrolment(own: AgentState | undefined): AgentChange[] {
    const { did, name } = this.self;
    const { key, roll } = this.keyring;
    if (!key.origin || key.origin.founder === did || roll?.includes(did)) return [];
    const proof = enrolmentProof(key, did);
    return own?.enrolment.get(ENROLMENT)?.proof === proof
      ? []
      : [{ table: 'enrolment', key: ENROLMENT, value: { name, proof } }];
  }

  #see(member: Did, known: Omit<MemberRecord, 'seenAt'>): void {
    const record = { ...known, seenAt: Math.floor(this.time.now()) };
    this.#met.delete(member);
    this.#met.set(member, record);
    this.table.put(member, record);
  }
}
