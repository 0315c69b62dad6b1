/** A room's statements about its members. The set only grows, and every member stores it and passes it on. */
import { type Hash, hashOf, hashOfParts } from '../../protocol/codec.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { RoomKey } from '../../protocol/room.js';
import { type Signed, sizeOf } from '../../protocol/signed.js';
import { isAuthorised, openStatement, type Statement } from '../../protocol/statements.js';
import { Standing } from '../../rules/members/standing.js';
import type { Table } from '../../state/store.js';

/** Keys are free, so all revocations share one account, and cannot crowd out what admins sign. */
const accountOf = ({ type, by }: Statement): string => (type === 'revoke' ? type : by);

export class StatementSet {
  standing: Standing;
  /** Unset while the set is empty. */
  digest: Hash | undefined;
  /** Each comes after the appointment that it names. */
  readonly #all = new Map<Hash, Statement>();
  readonly #bytes = new Map<string, number>();

  constructor(
    private readonly room: Pick<RoomKey, 'id' | 'origin'>,
    private readonly table: Table<Signed>,
  ) {
    this.standing = new Standing(room.origin);
  }

  get ids(): Hash[] {
    return [...this.#all.keys()];
  }

  has(id: Hash): boolean {
    return this.#all.has(id);
  }

  async load(): Promise<void> {
    this.#take(this.open((await this.table.entries()).map(([, signed]) => signed)));
  }

  /** Those that are new and sound. */
  open(all: readonly Signed[]): Statement[] {
    return all.flatMap((signed) => (this.has(hashOf(signed.body)) ? [] : (openStatement(signed, this.room.id) ?? [])));
  }

  /** Stores and returns those that are authorised and within the bounds. */
  add(statements: readonly Statement[]): Statement[] {
    const taken = this.#take(statements);
    for (const { id, signed } of taken) this.table.put(id, signed);
    return taken;
  }

  missingFrom(ids: readonly Hash[]): Signed[] {
    const theirs = new Set(ids);
    return [...this.#all.values()].flatMap(({ id, signed }) => (theirs.has(id) ? [] : signed));
  }

  #take(statements: readonly Statement[]): Statement[] {
    const taken: Statement[] = [];
    // A pass for each appointment in the longest line, since they come in any order.
    for (let pass = 0, before = -1; pass <= BOUNDS.appointmentsInLine && taken.length > before; pass++) {
      before = taken.length;
      for (const statement of statements) if (this.#tryToTake(statement)) taken.push(statement);
    }
    if (taken.length === 0) return taken;
    this.standing = new Standing(this.room.origin, this.#all);
    this.digest = hashOfParts(...this.ids.sort());
    return taken;
  }

  #tryToTake(statement: Statement): boolean {
    const { id, as = '', type, signed } = statement;
    if (this.has(id) || !isAuthorised(statement, this.room.origin?.founder, this.#all.get(as))) return false;
    if (type === 'admin' && this.#lengthOfLine(as) >= BOUNDS.appointmentsInLine) return false;
    const account = accountOf(statement);
    const bytes = (this.#bytes.get(account) ?? 0) + Math.max(BOUNDS.minStatementBytes, sizeOf(signed));
    if (bytes > BOUNDS.statementBytesPerSigner) return false;
    this.#bytes.set(account, bytes);
    this.#all.set(id, statement);
    return true;
  }

  #lengthOfLine(appointment: Hash): number {
    const statement = this.#all.get(appointment);
    return statement ? 1 + this.#lengthOfLine(statement.as ?? '') : 0;
  }
}
