/** A member who holds the room's secret, and forges, replays and sends junk. */
import * as Y from 'yjs';
import type { Ports } from '../../src/node/ports/index.js';
import { encode } from '../../src/protocol/codec.js';
import { decodeInvite } from '../../src/protocol/invite.js';
import { NONCE_BYTES, openRoomKey, Seal, tagOf, topicOf } from '../../src/protocol/room.js';
import { type SignedKind, signOne } from '../../src/protocol/signed.js';
import type { Machine } from '../../test/sim/machine.js';
import type { Random } from '../../test/sim/random.js';
import type { Run, Work } from './run.js';

export class Hostile {
  readonly machine: Machine;
  readonly #network: Ports['network'];
  readonly #random: Random;
  readonly #room: string;
  readonly #topic: string;
  readonly #seal: Seal;
  readonly #overheard: Uint8Array[] = [];

  constructor(private readonly run: Run) {
    const room = run.room as string;
    const key = run.scenario.isPrivate ? decodeInvite(room).key : openRoomKey(room);
    this.#room = key.id;
    this.#topic = topicOf(tagOf(key.id));
    this.#seal = new Seal(key);
    this.machine = run.world.machine('mallory');
    this.#network = this.machine.boot().network;
    this.#random = run.random.fork('mallory');
  }

  async join(): Promise<void> {
    await this.#network.start({
      subscribed() {},
      disconnected() {},
      direct() {},
      gossip: (_via, _topic, frame) => this.#overheard.push(frame),
    });
    this.#network.subscribe(this.#topic);
    for (const { address } of this.run.world.hosts) this.#network.keepConnected(address);
  }

  misbehave(work: Work): void {
    const random = this.#random;
    const heard = this.#overheard.length > 0 ? this.#seal.open(random.pick(this.#overheard), '') : undefined;
    const plain = heard ?? random.bytes(100);
    const messages = {
      replays: () => plain,
      junk: () => {
        const damaged = Uint8Array.from(plain);
        damaged[random.between([0, plain.length - 1])] = random.between([0, 255]);
        return random.pick([
          damaged,
          damaged,
          plain.subarray(0, plain.length >> 1),
          encode({ message: { type: 'commits' } }),
        ]);
      },
      forgeries: () => encode({ message: random.chance(0.5) ? this.#forgedAct(work) : this.#forgedCommit(work) }),
    };
    for (const [name, make] of Object.entries(messages)) {
      this.run.recorder.count(name);
      this.#network.publish(this.#topic, this.#seal.close(make(), '', random.bytes(NONCE_BYTES)));
    }
  }

  /** In its own name, which has no right, or in another's, for which it has no key. */
  #sign(kind: SignedKind, body: object) {
    const { did: by } = this.#random.pick([this.machine, ...this.run.world.hosts]);
    const bytes = encode({ v: 1, room: this.#room, by, ...body });
    if (by !== this.machine.did) this.run.checker.logs.noteForgery(bytes);
    return signOne(this.machine.identity, kind, this.#room, bytes);
  }

  #forgedAct({ id, isMission }: Work) {
    const intent = this.#random.pick([
      { type: 'submit', step: 's0', grant: 1, status: 'completed', memo: 'forged', artifacts: [] },
      { type: 'release', step: 's0', grant: 1, cause: 'restarted' },
      { type: 'cancel' },
    ]);
    const act = { log: id, doc: isMission ? '1' : 'main', nonce: this.#random.bytes(NONCE_BYTES), intent };
    return { type: 'acts', acts: [this.#sign('act', act)] };
  }

  /** It links to a real head, so that only its signer is wrong. */
  #forgedCommit({ id }: Work) {
    const { world, checker } = this.run;
    const head = checker.logs.headOn(this.#random.pick(world.hosts), id);
    const doc = new Y.Doc();
    doc.clientID = 1;
    doc.getMap('progress').set('only', { status: 'completed' });
    const commit = {
      log: id,
      term: (head?.term ?? 0) + this.#random.between([0, 1]),
      seq: (head?.seq ?? 0) + this.#random.pick([1, 1, 5]),
      prev: head?.hash,
      handovers: head?.handovers || undefined,
      time: 0,
      acts: [],
      blobs: [],
      updates: [{ doc: 'main', update: Y.encodeStateAsUpdate(doc) }],
    };
    return { type: 'commits', commits: [this.#sign('commit', commit)] };
  }
}
