import * as Y from 'yjs';
import type { Identity } from '../../src/identity/identity.js';
import { decode, encode, hashOf } from '../../src/protocol/codec.js';
import { agentLogId, idOf } from '../../src/protocol/ids.js';
import { envelopeSchema, type Message } from '../../src/protocol/messages.js';
import { openRoomKey, Seal, tagOf, topicOf } from '../../src/protocol/room.js';
import { type SignedKind, signOne } from '../../src/protocol/signed.js';
import type { Host, HostSettings } from '../sim/world.js';
import { lab } from './sim.js';

export type Row = [table: string, key: string, value: unknown];

export const CHAIN_HEADER = {
  goal: 'g',
  plan: '[{"step_id":"t","description":"d"},{"step_id":"u","description":"d","depends_on":["t"]}]',
  allow_self_review: false,
  on_max_retries: 'abort',
  lease_ms: 1_000,
  created_at: 0,
};

export function updateOf(rows: readonly Row[], clientId = 1): Uint8Array {
  const doc = new Y.Doc();
  doc.clientID = clientId;
  for (const [table, key, value] of rows) doc.getMap(table).set(key, value);
  return Y.encodeStateAsUpdate(doc);
}

/** A simulated room, and a member played by hand that is connected to its first host and answers nothing. */
export async function withMallory(hosts: Record<string, HostSettings>) {
  const room = await lab(hosts, { seed: 'bounds' });
  const { world } = room;
  const target = world.hosts[0] as Host;
  const mallory = world.machine('mallory');
  const { network, entropy } = mallory.boot();
  const topic = topicOf(tagOf('lab'));
  const seal = new Seal(openRoomKey('lab'));
  const received: Message[] = [];
  const overheard: Message[] = [];
  const frames: Uint8Array[] = [];
  const keep = (list: Message[], frame: Uint8Array, route: string) => {
    const envelope = decode(envelopeSchema, seal.open(frame, route) as Uint8Array);
    if (envelope) list.push(envelope.message);
  };
  await network.start({
    subscribed() {},
    disconnected() {},
    direct: (from, frame) => keep(received, frame, from + mallory.did),
    gossip(_via, _topic, frame) {
      frames.push(frame);
      keep(overheard, frame, '');
    },
  });
  network.subscribe(topic);
  network.keepConnected(target.address);
  await world.advance(1_000);

  const warnings: string[] = [];
  for (const { client } of world.hosts)
    client.on('notice', ({ level, message }) => level !== 'info' && warnings.push(message));
  const sign = (kind: SignedKind, body: object, signer: Identity = mallory.identity) =>
    signOne(signer, kind, 'lab', encode(body));
  const frameOf = (plain: Uint8Array, route = '') => seal.close(plain, route, entropy.bytes(12));
  const commit = (fields: object) =>
    sign('commit', {
      v: 1,
      room: 'lab',
      by: mallory.did,
      term: 0,
      time: 0,
      acts: [],
      blobs: [],
      updates: [],
      ...fields,
    });
  return {
    ...room,
    mallory,
    received,
    overheard,
    /** What it overheard, still sealed. */
    frames,
    seal,
    warnings,
    sign,
    commit,
    frameOf,
    publish: (frame: Uint8Array) => network.publish(topic, frame),
    gossip: (message: unknown, relay?: object) => network.publish(topic, frameOf(encode({ message, relay }))),
    tell: (message: unknown) => network.send(target.did, frameOf(encode({ message }), mallory.did + target.did)),
    act: (log: string, intent: object, more = {}) => ({
      v: 1,
      room: 'lab',
      log,
      doc: 'main',
      by: mallory.did,
      nonce: entropy.bytes(12),
      intent,
      ...more,
    }),
    beat: (counter: number, by = mallory.did) => ({
      by,
      boot: 'b',
      bootedAt: 0,
      counter,
      name: `beat ${counter}`,
      capabilities: [],
      addresses: [],
      slots: 0,
      free: 0,
      takesSteps: false,
      holding: [],
      leaving: false,
    }),
    /** The first commit of a new log. */
    found(kind: 'chain' | 'mission' | 'agent', docs: Record<string, Uint8Array>, more = {}) {
      const charter = { kind, nonce: entropy.bytes(12), voters: [mallory.did], approvers: [target.did], gates: [] };
      const updates = Object.entries(docs).map(([doc, update]) => ({ doc, update }));
      const signed = commit({ seq: 0, charter, updates, ...more });
      const hash = hashOf(signed.body);
      return { signed, hash, log: kind === 'agent' ? agentLogId('lab', mallory.did) : idOf(kind, hash) };
    },
  };
}
export type Scene = Awaited<ReturnType<typeof withMallory>>;
