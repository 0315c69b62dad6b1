/** Byte vectors from fixed inputs: an act, and the chain whose second commit holds it. */
import { Identity } from '../../src/identity/identity.js';
import { encode, hashOf, PROTOCOL_VERSION } from '../../src/protocol/codec.js';
import { blobRefOf } from '../../src/protocol/content.js';
import { nextEpoch } from '../../src/protocol/epochs.js';
import { agentLogId, idOf, MAIN_DOC } from '../../src/protocol/ids.js';
import { encodeInvite } from '../../src/protocol/invite.js';
import { openRoomKey, privateRoomKey, Seal, tagOf, topicOf } from '../../src/protocol/room.js';
import { type Signed, signAll, signOne } from '../../src/protocol/signed.js';
import { CHAIN_TABLES } from '../../src/rules/chain/records.js';
import { ONLY } from '../../src/rules/tables.js';
import { Crdt } from '../../src/state/crdt.js';

const TIME = Date.UTC(2026, 0, 1);
const bytes = (length: number, value: number): Uint8Array => new Uint8Array(length).fill(value);
const hex = (data: Uint8Array): string => Buffer.from(data).toString('hex');
const spelled = ({ body, path, sig }: Signed) => ({
  hash: hashOf(body),
  body: hex(body),
  path: hex(path),
  sig: hex(sig),
});

export function vectors(): object {
  const [leader, worker] = [new Identity(bytes(32, 1)), new Identity(bytes(32, 2))];
  const open = openRoomKey('lab');
  const { id: room } = open;
  const crdt = new Crdt(CHAIN_TABLES, 7);
  const common = { v: PROTOCOL_VERSION, room, by: leader.did, term: 0, time: TIME, blobs: [] };

  const header = {
    goal: 'Name the hive',
    plan: JSON.stringify([{ step_id: 'draft', description: 'Propose a name.', kind: 'task', depends_on: [] }]),
    allow_self_review: false,
    on_max_retries: 'abort',
    lease_ms: 15_000,
    created_at: TIME,
  };
  const first = encode({
    ...common,
    seq: 0,
    charter: {
      kind: 'chain',
      nonce: bytes(16, 3),
      voters: [leader.did],
      approvers: [leader.did],
      gates: 'every_action',
    },
    acts: [],
    updates: [{ doc: MAIN_DOC, update: crdt.write([{ table: 'header', key: ONLY, value: header }]) }],
  });
  const log = idOf('chain', hashOf(first));

  const intent = { type: 'claim', capabilities: ['writing'], boot: 'boot-1', standing: true };
  const claim = { v: PROTOCOL_VERSION, room, log, doc: MAIN_DOC, by: worker.did, nonce: bytes(12, 4), intent };
  const act = signOne(worker, 'act', room, encode(claim));
  const standing = { act: hashOf(act.body), capabilities: intent.capabilities };
  const second = encode({
    ...common,
    seq: 1,
    log,
    prev: hashOf(first),
    acts: [act],
    updates: [{ doc: MAIN_DOC, update: crdt.write([{ table: 'claims', key: worker.did, value: standing }]) }],
  });
  const commits = signAll(leader, 'commit', room, [first, second]);

  const message = encode({ message: { type: 'acts', acts: [act] } });
  const origin = { founder: leader.did, nonce: bytes(16, 6) };
  const team = privateRoomKey({ name: 'team', origin, epoch: 0, secret: bytes(32, 7) });
  const { key } = nextEpoch(leader, team, bytes(32, 8), [leader.did, worker.did]);
  return {
    leader: leader.did,
    worker: worker.did,
    openRoom: { secret: hex(open.secret), topic: topicOf(tagOf(room)) },
    log,
    agentLog: agentLogId(room, worker.did),
    act: spelled(act),
    commits: commits.map(spelled),
    frame: hex(new Seal(open).close(message, worker.did + leader.did, bytes(12, 5))),
    privateRoom: { id: team.id, invite: encodeInvite({ key, addresses: [] }) },
    cid: blobRefOf(Buffer.from('Bzz.')).cid,
  };
}
