/** Everyone who is known to belong to a room, whether or not they are there now. */
import type { Did } from '../../identity/did.js';
import { enrolmentProof } from '../../protocol/epochs.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { Beat } from '../../protocol/messages.js';
import { AGENT_DOC } from '../../state/doc.js';
import type { Table } from '../../state/store.js';
import type { Context } from '../context.js';
import type { AgentLog } from '../leader/agent-log.js';
import type { Ledger } from '../log/ledger.js';
import type { Keyring } from './keyring.js';

const ENROLMENT = 'room';

/** What a member's beats last said. `seenAt` is when it last came or went, by this node's clock. */
export interface Acquaintance {
  readonly name: string;
  readonly addresses: readonly string[];
  readonly epoch: number;
  readonly seenAt: number;
}

export class Members {
  readonly #met = new Map<Did, Acquaintance>();

  constructor(
    private readonly node: Pick<Context, 'identity' | 'settings' | 'clock'>,
    private readonly table: Table<Acquaintance>,
    private readonly parts: { keyring: Keyring; ledger: Ledger },
  ) {}

  async load(): Promise<void> {
    const entries = (await this.table.entries()).sort(([, a], [, b]) => a.seenAt - b.seenAt);
    for (const [did, acquaintance] of entries) this.#met.set(did as Did, acquaintance);
  }

  /** Those whose beats this node has heard and who have not been removed since, the latest to come or go first. */
  met(): [Did, Acquaintance][] {
    const { key, roll } = this.parts.keyring;
    return [...this.#met].filter(([did, { epoch }]) => epoch === key.epoch || (roll?.includes(did) ?? true)).reverse();
  }

  /** By name where it is known: this node, those on the roll, and those who have shown that they hold the secret. */
  all(): Map<Did, string | undefined> {
    const { keyring, ledger } = this.parts;
    const { key, roll = [] } = keyring;
    const names = new Map<Did, string | undefined>(
      [...(key.origin ? [key.origin.founder] : []), ...roll].map((did) => [did, undefined]),
    );
    for (const doc of ledger.liveDocs()) {
      const enrolment = doc.is(AGENT_DOC) && doc.state.enrolment.get(ENROLMENT);
      const did = ledger.leaderOf(doc.log) as Did;
      if (enrolment && (names.has(did) || enrolment.proof === enrolmentProof(key, did))) names.set(did, enrolment.name);
    }
    for (const [did, { name, epoch }] of this.#met) if (names.has(did) || epoch === key.epoch) names.set(did, name);
    return names.set(this.node.identity.did, this.node.settings.name);
  }

  isNews({ by, addresses }: Beat): boolean {
    const known = this.#met.get(by);
    return known?.epoch !== this.parts.keyring.key.epoch || known.addresses.join() !== addresses.join();
  }

  heard({ by, name, addresses }: Beat): void {
    this.#see(by, { name, addresses, epoch: this.parts.keyring.key.epoch });
    const [longestUnseen] = this.#met.keys();
    if (this.#met.size <= BOUNDS.rememberedMembers || !longestUnseen) return;
    this.#met.delete(longestUnseen);
    this.table.delete(longestUnseen);
  }

  went(member: Did): void {
    const known = this.#met.get(member);
    if (known) this.#see(member, known);
  }

  /** Leaves word in this node's agent doc, so that a founder who never meets it still puts it on the next roll. */
  async enrol(ownDoc: AgentLog): Promise<void> {
    const { identity, settings } = this.node;
    const { key, roll } = this.parts.keyring;
    if (!key.origin || key.origin.founder === identity.did || roll?.includes(identity.did)) return;
    const value = { name: settings.name, proof: enrolmentProof(key, identity.did) };
    const isDue = (state = ownDoc.state): boolean => state?.enrolment.get(ENROLMENT)?.proof !== value.proof;
    if (isDue()) await ownDoc.write((draft) => (isDue(draft) ? [{ table: 'enrolment', key: ENROLMENT, value }] : []));
  }

  #see(member: Did, known: Omit<Acquaintance, 'seenAt'>): void {
    const acquaintance = { ...known, seenAt: Math.floor(this.node.clock.now()) };
    this.#met.delete(member);
    this.#met.set(member, acquaintance);
    this.table.put(member, acquaintance);
  }
}
