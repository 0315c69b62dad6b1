/** What a room's statements add up to: who is out, who is an admin, and who holds whose roles. */
import type { Did } from '../../identity/did.js';
import { type Hash, hashOfParts } from '../../protocol/codec.js';
import type { Origin } from '../../protocol/room.js';
import type { Signed } from '../../protocol/signed.js';
import type { Removal, Replacement, Statement, StatementOf } from '../../protocol/statements.js';
import { ends, groupBy, inForce, isRemoval } from './in-force.js';

export class Standing {
  /** For each key that is out, the removals whose cuts apply. */
  readonly removals = new Map<Did, readonly Removal[]>();
  /** Keys that an admin has let in by name. They are given the room's secret without an invite. */
  readonly named = new Set<Did>();
  /** Names the removals that a secret's maker must have known. Unset if there are none. */
  readonly removalsDigest: Hash | undefined;
  readonly #inForce: readonly Statement[];
  readonly #about: ReadonlyMap<Did, readonly Statement[]>;
  /** With each admin's appointment. The founder has none. */
  readonly #admins = new Map<Did, Statement | undefined>();
  readonly #replacements = new Map<Did, StatementOf<'replace'>>();

  constructor(
    private readonly origin?: Origin,
    private readonly all: ReadonlyMap<Hash, Statement> = new Map(),
  ) {
    this.#inForce = inForce(all);
    this.#about = groupBy(this.#inForce, ({ did }) => did);
    for (const [did, about] of this.#about) this.#settleRemovals(did, about);

    const removalsOf = (did: Did): Removal[] => this.about(did).filter(isRemoval);
    if (origin && removalsOf(origin.founder).length === 0) this.#admins.set(origin.founder, undefined);
    const overridden = new Set(this.#inForce.flatMap(({ type, after }) => (type === 'replace' ? after : [])));
    for (const statement of this.#inForce) {
      if (isRemoval(statement)) continue;
      const { did, id } = statement;
      const named = statement.type === 'replace' ? statement.successor : did;
      if (!this.isOut(named)) this.named.add(named);
      if (statement.type === 'replace' && !overridden.has(id) && !this.#replacements.has(did))
        this.#replacements.set(did, statement);
      if (statement.type !== 'admin' || this.isOut(did) || this.isAdmin(did)) continue;
      if (!removalsOf(did).some((removal) => ends(removal, statement))) this.#admins.set(did, statement);
    }

    const ids = this.#inForce.flatMap((one) =>
      one.type === 'revoke' || (one.type === 'remove' && !one.rekeyed) ? one.id : [],
    );
    this.removalsDigest = ids.length > 0 ? hashOfParts(...ids.sort()) : undefined;
  }

  get admins(): Did[] {
    return [...this.#admins.keys()];
  }

  isAdmin(did: Did): boolean {
    return this.#admins.has(did);
  }

  isOut(did: Did): boolean {
    return this.removals.has(did);
  }

  isRevoked(did: Did): boolean {
    return this.about(did).some(({ type }) => type === 'revoke');
  }

  isSuccessor(did: Did): boolean {
    return [...this.#replacements.values()].some(({ successor }) => successor === did);
  }

  /** The statements in force about a key. */
  about(did: Did): readonly Statement[] {
    return this.#about.get(did) ?? [];
  }

  /** The IDs of those that it has signed. */
  signedBy(did: Did): Hash[] {
    return this.#inForce.flatMap(({ by, id }) => (by === did ? id : []));
  }

  appointmentOf(admin: Did): Statement | undefined {
    return this.#admins.get(admin);
  }

  /** From the founder's on. They prove offline that the key was made an admin. */
  appointmentsOf(admin: Did): Signed[] {
    return this.lineTo(this.appointmentOf(admin));
  }

  /** A statement, after the appointments that lead to its signer. */
  lineTo(statement: Statement | undefined): Signed[] {
    const line: Signed[] = [];
    for (let next = statement; next; next = this.all.get(next.as ?? '')) line.unshift(next.signed);
    return line;
  }

  /** Who holds these keys' roles now. A removed key that nobody has replaced is left out. */
  holdersOf(dids: readonly Did[]): Did[] {
    if (this.#inForce.length === 0) return [...dids];
    const holders = dids.map((did) => this.#replacementsOf(did).at(-1)?.successor ?? did);
    return [...new Set(holders)].filter((did) => !this.isOut(did));
  }

  /** These keys, and all that have ever replaced them. What a key signed while it held a role still counts. */
  withSuccessors(dids: readonly Did[]): Did[] {
    const found = new Set(dids);
    for (const did of found) for (const one of this.about(did)) if (one.type === 'replace') found.add(one.successor);
    return [...found];
  }

  /** What shows offline that `holder` has the roles of one of `dids`. Nothing, if it is among them itself. */
  replacementsFor(holder: Did, dids: readonly Did[]): Replacement[] {
    const { origin } = this;
    if (!origin || this.#replacements.size === 0 || dids.includes(holder)) return [];
    const path = dids.map((did) => this.#replacementsOf(did)).find((one) => one.at(-1)?.successor === holder) ?? [];
    return path.map((statement) => ({ origin, line: this.lineTo(statement) }));
  }

  /** The key's replacement, that one's replacement, and so on. Two admins can make a circle, which is followed once. */
  #replacementsOf(did: Did): StatementOf<'replace'>[] {
    const path = new Set<StatementOf<'replace'>>();
    for (let next = this.#replacements.get(did); next && !path.has(next); next = this.#replacements.get(next.successor))
      path.add(next);
    return [...path];
  }

  #settleRemovals(did: Did, about: readonly Statement[]): void {
    const lifted = new Set(about.flatMap(({ type, after }) => (type === 'admit' ? after : [])));
    const removals = about.filter(isRemoval).filter(({ type, id }) => type === 'revoke' || !lifted.has(id));
    // Or a removed key could erase what its removal kept, by revoking itself with an earlier cut.
    const byAdmins = removals.filter(({ type }) => type === 'remove');
    if (removals.length > 0) this.removals.set(did, byAdmins.length > 0 ? byAdmins : removals);
  }
}
