/** A mission's gates and approvers, worked out from signatures alone, for those who must not take its leader's word. */
import type { Did } from '../../identity/did.js';
import { openAct } from '../../protocol/act.js';
import { decode, type Hash, safeParse } from '../../protocol/codec.js';
import type { Charter, Gates } from '../../protocol/commit.js';
import { updateProofSchema } from '../../protocol/update-proof.js';
import { type Changes, changesSchema, type UpdateRecord } from './records.js';
import type { MissionState } from './state.js';

export type Authority = Pick<Charter, 'approvers' | 'gates'>;

/** Whether `gates` stop all that `before` did. */
export function gatesCover(gates: Gates, before: Gates): boolean {
  if (gates === 'every_step' || before === 'every_step') return gates === 'every_step';
  return gates === 'every_action' || (before !== 'every_action' && before.every((gate) => gates.includes(gate)));
}

interface SignedUpdate {
  readonly id: Hash;
  readonly by: Did;
  readonly changes: Changes;
}

const opened = new WeakMap<UpdateRecord, SignedUpdate | undefined>();

function signedUpdateIn(record: UpdateRecord, { id: log }: MissionState, room: string): SignedUpdate | undefined {
  if (opened.has(record)) return opened.get(record);
  const proof = decode(updateProofSchema, Buffer.from(record.proof, 'base64'));
  const act = proof && openAct(proof.act, room);
  const isUpdate = act?.log === log && act.intent.type === 'update';
  const changes = isUpdate ? safeParse(changesSchema, act.intent.changes).data : undefined;
  opened.set(record, act && changes && { id: act.id, by: act.by, changes });
  return opened.get(record);
}

/** An update counts once, and only if an approver of its time signed it. Anyone's may add to the gates. */
export function signedAuthority(
  mission: MissionState,
  room: string,
  standing: { withSuccessors(dids: readonly Did[]): Did[] },
): Authority {
  let { approvers, gates } = mission.firstCharter;
  const seen = new Set<Hash>();
  for (const record of mission.updates) {
    const update = signedUpdateIn(record, mission, room);
    if (!update || seen.has(update.id)) continue;
    seen.add(update.id);
    const { changes } = update;
    const isApprover = standing.withSuccessors(approvers).includes(update.by);
    if (changes.gates && (isApprover || gatesCover(changes.gates, gates))) gates = changes.gates;
    if (changes.approvers && isApprover) approvers = changes.approvers;
  }
  return { approvers, gates };
}
