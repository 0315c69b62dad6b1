/** Writes and signs the statements that an admin, or whoever holds a revocation, asks for. */
import type { Did } from '../../identity/did.js';
import type { Identity } from '../../identity/identity.js';
import { encode, type Hash } from '../../protocol/codec.js';
import type { Revocation } from '../../protocol/revocation.js';
import { type Signed, signOne } from '../../protocol/signed.js';
import { type CutHead, cutsOf, type StatementBody } from '../../protocol/statements.js';
import type { Standing } from '../../rules/members/standing.js';

/** What this node holds of a key's logs, which is all that will count. */
export interface Written {
  readonly heads: readonly CutHead[];
  readonly endings?: readonly Hash[];
}

export type Amendment =
  | ({ readonly type: 'remove'; readonly did: Did; readonly rekeyed?: true } & Written)
  | ({ readonly type: 'revoke'; readonly revocation: Revocation } & Written)
  | { readonly type: 'admit' | 'admin'; readonly did: Did }
  | { readonly type: 'replace'; readonly did: Did; readonly successor: Did };

const sign = (signer: Identity, room: string, body: StatementBody): Signed =>
  signOne(signer, 'statement', room, encode(body));

export function signAmendment(admin: Identity, room: string, standing: Standing, amendment: Amendment): Signed[] {
  const cutsFor = (did: Did, { heads, endings = [] }: Written) =>
    cutsOf([...standing.signedBy(did), ...endings], heads);
  if (amendment.type === 'revoke') {
    const { did, publisher, signed: revocation } = amendment.revocation;
    return cutsFor(did, amendment).map((cut) =>
      sign(publisher, room, { type: 'revoke', by: publisher.did, did, after: [], cut, revocation }),
    );
  }
  // A replacement also overrides any earlier one of its successor, so that roles can be given back.
  const subjects = amendment.type === 'replace' ? [amendment.did, amendment.successor] : [amendment.did];
  const after = subjects.flatMap((did) => standing.about(did).map(({ id }) => id));
  const common = { by: admin.did, as: standing.appointmentOf(admin.did)?.id, after };
  if (amendment.type !== 'remove') return [sign(admin, room, { ...amendment, ...common })];
  const { heads, endings, ...removal } = amendment;
  return cutsFor(removal.did, { heads, endings }).map((cut) => sign(admin, room, { ...removal, ...common, cut }));
}

/**
 * An admin repeats each revocation as a removal of its own with the same cut. Whoever has stolen the key can sign more
 * revocations, with other cuts, and those then change nothing.
 */
export function confirmRevocations(admin: Identity, room: string, standing: Standing): Signed[] {
  const as = standing.appointmentOf(admin.did)?.id;
  return [...standing.removals.values()]
    .flat()
    .filter(({ type }) => type === 'revoke')
    .map(({ did, id, cut }) => sign(admin, room, { type: 'remove', by: admin.did, as, did, after: [id], cut }));
}
