/** What a removal leaves for somebody to see to. */
import { type Did, shortDid } from '../identity/did.js';
import type { Warning } from '../operations/shapes.js';
import type { Head } from '../protocol/commit.js';
import type { RoomKey } from '../protocol/room.js';
import { hasDeputies } from '../protocol/succession.js';
import type { Standing } from '../rules/members/standing.js';
import type { DocCache } from '../state/doc-cache.js';

const IDS_SHOWN = 5;

interface RoomState {
  readonly key: RoomKey;
  readonly isKeyUnsafe: boolean;
  readonly standing: Standing;
  readonly ledger: Pick<DocCache, 'unfinishedLogs'>;
}

function listOf(docs: readonly { head: Head }[]): string {
  const ids = docs.slice(0, IDS_SHOWN).map(({ head }) => head.log);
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
  const work = [...ledger.unfinishedLogs()];
  return removed.flatMap((did) => {
    const led = work.filter(({ head, roles }) => head.leader === did && !hasDeputies(roles.voters));
    const unapproved = work.filter(
      ({ roles: { approvers } }) =>
        standing.withSuccessors(approvers).includes(did) && standing.holdersOf(approvers).length === 0,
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
