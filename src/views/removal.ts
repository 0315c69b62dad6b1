/** What a removal leaves for somebody to see to. */
import { type Did, shortDid } from '../identity/did.js';
import type { Warning } from '../operations/shapes.js';
import type { RoomKey } from '../protocol/room.js';
import { hasDeputies } from '../protocol/succession.js';
import type { Standing } from '../rules/members/standing.js';
import type { DocCache } from '../state/doc-cache.js';

const IDS_SHOWN = 5;

interface RoomState {
  readonly key: RoomKey;
  readonly isKeyUnsafe: boolean;
  readonly standing: Standing;
  readonly ledger: Pick<DocCache, 'logs' | 'leaderOf' | 'liveMissions' | 'unfinishedChains'>;
}

function listOf(docs: readonly { id: string }[]): string {
  const ids = docs.slice(0, IDS_SHOWN).map(({ id }) => id);
  return ids.join(', ') + (docs.length > IDS_SHOWN ? ` and ${docs.length - IDS_SHOWN} more` : '');
}

export function unsafeKeyWarning({ key, isKeyUnsafe, standing }: Omit<RoomState, 'ledger'>): Warning[] {
  if (!isKeyUnsafe || standing.removals.size === 0) return [];
  const admins = standing.admins.map(shortDid).join(' or ');
  return [
    {
      code: 'secret_unsafe',
      message: `A removed key may hold the secret of "${key.name}". Until that is replaced, members talk only over direct connections.`,
      remedy: admins
        ? `It is replaced as soon as an admin is in reach: ${admins}.`
        : 'The room has no admin left. Create a new one.',
    },
  ];
}

export function warningsAbout({ standing, ledger }: RoomState, removed: readonly Did[]): Warning[] {
  const work = [...ledger.liveMissions(), ...ledger.unfinishedChains()].filter(
    ({ id, log, state }) => id === log && !state.finished,
  );
  return removed.flatMap((did) => {
    const led = work.filter(({ log }) => ledger.leaderOf(log) === did && !hasDeputies(ledger.logs.voters(log)));
    const unapproved = work.filter(
      ({ state: { charter } }) =>
        standing.withSuccessors(charter.approvers).includes(did) && standing.holdersOf(charter.approvers).length === 0,
    );
    const warnings: Warning[] = [];
    if (unapproved.length > 0)
      warnings.push({
        code: 'no_approver',
        message: `${shortDid(did)} was the only approver of ${listOf(unapproved)}, so nobody can approve there.`,
        remedy: `An admin can name another: society-node room replace ${did} NEW`,
      });
    if (led.length > 0)
      warnings.push({
        code: 'no_leader',
        message: `${shortDid(did)} led ${listOf(led)} with no deputies, so that work cannot go on.`,
        remedy: 'Abandon it, and start it again on another node.',
      });
    return warnings;
  });
}
