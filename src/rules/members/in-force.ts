/**
 * Which of a room's statements are in force. One lapses with its signer's appointment, or when a removal of its signer
 * does not keep it. The answer depends on the set alone, never on the order of arrival or on a clock.
 */
import type { Hash } from '../../protocol/codec.js';
import type { Removal, Statement } from '../../protocol/statements.js';

export const isRemoval = (statement: Statement): statement is Removal =>
  statement.type === 'remove' || statement.type === 'revoke';

/** Whether a removal ends an appointment of the same key. With no appointment, the key is the founder's. */
export const ends = (removal: Removal, appointment: Statement | undefined): boolean =>
  removal.type === 'revoke' || !appointment?.after.includes(removal.id);

export function groupBy<Key, Value>(values: Iterable<Value>, keyOf: (value: Value) => Key): Map<Key, Value[]> {
  const groups = new Map<Key, Value[]>();
  for (const value of values) {
    const group = groups.get(keyOf(value));
    if (group) group.push(value);
    else groups.set(keyOf(value), [value]);
  }
  return groups;
}

/** What one statement's fate depends on. */
interface Case {
  readonly statement: Statement;
  /** The appointments from its signer's back to the one that the founder made. */
  readonly line: readonly Statement[];
  /** Admins' removals of its signer that do not keep it. */
  readonly against: readonly Statement[];
  /** Whether a revocation of its signer does not keep it. */
  readonly isRevoked: boolean;
  /** Admins' removals of its signer that do. They outrank a revocation, whose cut may be a thief's. */
  readonly keptBy: readonly Statement[];
}

/** Nearest to the founder first. A signer cannot choose its appointment's ID, and so cannot win a tie by trying again. */
function bySeniority(a: Case, b: Case): number {
  const [first, second] = [a, b].map(({ statement: { as = '', id } }) => as + id) as [string, string];
  return a.line.length - b.line.length || (first < second ? -1 : 1);
}

function casesOf(all: ReadonlyMap<Hash, Statement>): Case[] {
  const removals = groupBy([...all.values()].filter(isRemoval), ({ did }) => did);
  const cases = [...all.values()].map((statement): Case => {
    if (statement.type === 'revoke') return { statement, line: [], against: [], isRevoked: false, keptBy: [] };
    const line: Statement[] = [];
    for (let next = all.get(statement.as ?? ''); next; next = all.get(next.as ?? '')) line.push(next);
    const ofSigner = (removals.get(statement.by) ?? []).filter((removal) => ends(removal, line[0]));
    const those = (type: Removal['type'], keep: boolean): Removal[] =>
      ofSigner.filter((removal) => removal.type === type && removal.cut.kept.includes(statement.id) === keep);
    const isRevoked = those('revoke', false).length > 0;
    return { statement, line, against: those('remove', false), isRevoked, keptBy: those('remove', true) };
  });
  return cases.sort(bySeniority);
}

/** Each statement must be authorised, with its appointment in `all`. The result is in order of seniority. */
export function inForce(all: ReadonlyMap<Hash, Statement>): Statement[] {
  const cases = casesOf(all);
  const verdicts = new Map<Statement, boolean>();
  const holds = (statement: Statement): boolean => verdicts.get(statement) === true;

  /** The answer if the undecided statements all went against it, or with `isFavoured` all went its way. */
  const outcome = ({ statement, line, against, isRevoked, keptBy }: Case, isFavoured: boolean): boolean => {
    const helps = (other: Statement): boolean => verdicts.get(other) ?? isFavoured;
    const harms = (other: Statement): boolean => verdicts.get(other) ?? !isFavoured;
    if (!line.every(helps)) return false;
    // A removal that one admin has kept is not undone by another who had not heard of it.
    if (keptBy.some(helps)) return statement.type === 'remove' || !against.some(harms);
    return !isRevoked && !against.some(harms);
  };

  for (let open = cases; open.length > 0; open = open.filter(({ statement }) => !verdicts.has(statement))) {
    const decided = verdicts.size;
    for (const one of open)
      if (outcome(one, true) === outcome(one, false)) verdicts.set(one.statement, outcome(one, true));
    if (verdicts.size > decided) continue;

    // What is left depends on itself, as when two admins remove each other. A settled cut wins, and then seniority.
    const cut = open.filter(
      ({ isRevoked, against, keptBy }) => (isRevoked || against.some(holds)) && !keptBy.some(holds),
    );
    for (const { statement } of cut) verdicts.set(statement, false);
    if (cut.length > 0) continue;
    const contested = new Set(open.flatMap(({ against }) => against));
    const senior = open.find(({ statement }) => contested.has(statement)) as Case;
    for (const statement of [senior.statement, ...senior.line]) verdicts.set(statement, true);
  }
  return cases.map(({ statement }) => statement).filter(holds);
}
