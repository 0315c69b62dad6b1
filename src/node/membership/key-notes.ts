/** Passes statements and the room's secret between connected members, whether or not they share a secret. */
import type { Did } from '../../identity/did.js';
import { type Epoch, encodeKeyNote, epochIn, type KeyNote, makerOf, openKeyNote } from '../../protocol/epochs.js';
import { BOUNDS, LIMITS } from '../../protocol/limits.js';
import { runsOf, type Signed, sizeOf } from '../../protocol/signed.js';
import type { Statement } from '../../protocol/statements.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Ready } from '../shared/ready.js';
import type { Self } from '../shared/self.js';
import type { Keyring } from './keyring.js';
import type { Members } from './members.js';
import type { StatementSet } from './statement-set.js';

const isSameSecret = (a: { secret: Uint8Array }, b: { secret: Uint8Array }): boolean =>
  Buffer.compare(a.secret, b.secret) === 0;

const weightOf = (signed: Signed): number => Math.max(sizeOf(signed), LIMITS.commitBytes / BOUNDS.statementsPerNote);

export class KeyNotes {
  /** The connected peers on the room's topic. They need not be members. */
  readonly peers = new Set<Did>();
  /** Removed keys that have been sent their removal since they connected. */
  readonly #told = new Map<Did, 'removed' | 'revoked'>();
  /** Peers that have shown their place on the roll of another epoch. */
  readonly #onOtherRolls = new Set<Did>();
  readonly #sent: RateLimiter;
  readonly #read: RateLimiter;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly keyring: Keyring,
    private readonly statements: StatementSet,
    private readonly members: Members,
    private readonly neighbours: ReadonlySet<Did>,
  ) {
    this.#sent = new RateLimiter(ready.time, BOUNDS.keyNotes);
    this.#read = new RateLimiter(ready.time, BOUNDS.keyNotesRead);
  }

  disconnected(peer: Did): void {
    this.peers.delete(peer);
    this.#onOtherRolls.delete(peer);
    this.#told.delete(peer);
  }

  open(peer: Did, frame: Uint8Array): KeyNote | undefined {
    return this.#read.take(peer) ? openKeyNote(frame) : undefined;
  }

  /** Those of a note's statements that are worth storing. Anyone can make a key and revoke it. */
  statementsIn(peer: Did, { statements = [] }: KeyNote): Statement[] {
    const { standing } = this.self;
    return this.statements.open(statements).filter(({ type, did }) => {
      if (this.members.isOut(peer)) return did === peer && (type === 'admit' || type === 'revoke');
      return type !== 'revoke' || this.#isMember(peer) || this.#isMember(did) || standing.isOut(did);
    });
  }

  /** The secret in a note, if it is to replace this node's. Call it once the note's statements have been added. */
  epochIn(peer: Did, note: KeyNote): Epoch | undefined {
    const { key } = this.keyring;
    if (!note.key || this.members.isOut(peer) || !this.keyring.prefers({ ...key, ...note.key })) return undefined;
    const epoch = epochIn(note, key);
    if (!epoch || !this.self.standing.isOut(makerOf(epoch.key) as Did)) return epoch;
    // Its maker may have signed it after its removal. It is good only for following members, in a room that waits for an admin.
    return this.#isMember(peer) && !this.self.standing.isAdmin(this.self.did) ? epoch : undefined;
  }

  /** Sends what a note shows that its sender lacks, and asks for what this node does. */
  answer(peer: Did, note: KeyNote): void {
    const { has, key } = note;
    if (!has) return;
    if (!this.#mayHold(peer) && this.#showsPlace(peer, note)) this.#onOtherRolls.add(peer);
    const missing = this.#isMember(peer) ? this.statements.missingFrom(has) : [];
    const isLacking = has.some((id) => !this.statements.has(id));
    const lacksKey = this.keyring.roll && this.#mayHold(peer) && (!key || !isSameSecret(key, this.keyring.key));
    // Answers have their own account, so that gossip under an old secret cannot use it up.
    if ((missing.length > 0 || isLacking || lacksKey) && this.#sent.take(`answer ${peer}`)) this.#send(peer, missing);
  }

  /** For a peer that seems to have another secret or other statements. */
  offer(peer: Did): void {
    if (this.#sent.take(peer)) this.#send(peer, []);
  }

  /** Call when the secret or the statements have changed. */
  announce(statements: readonly Signed[]): void {
    for (const peer of new Set([...this.peers, ...this.neighbours]))
      if (this.#isMember(peer) || this.members.isOut(peer)) this.#send(peer, statements);
  }

  /**
   * A restored admin's roll lacks those who joined after its backup, and they are still members. A roll from before there
   * were statements shows nothing, since a key was then removed by being left off the next.
   */
  #showsPlace(peer: Did, note: KeyNote): boolean {
    const epoch = note.key?.warrant?.removals && note.key.roll.includes(peer) && epochIn(note, this.keyring.key);
    return Boolean(epoch && this.self.standing.isAdmin(makerOf(epoch.key) as Did));
  }

  /**
   * A neighbour holds the secret already, and may lack the roll. Any other key that is off the roll gets it only while
   * this node knows every removal that the secret's maker did.
   */
  #mayHold(peer: Did): boolean {
    const { roll, isUnsafe } = this.keyring;
    if (this.neighbours.has(peer) || roll?.includes(peer)) return true;
    return !isUnsafe && (this.self.standing.named.has(peer) || this.#onOtherRolls.has(peer));
  }

  #isMember(peer: Did): boolean {
    return (
      !this.members.isOut(peer) && (this.neighbours.has(peer) || this.members.has(peer) || this.#onOtherRolls.has(peer))
    );
  }

  /** The notes go first, since every message that is waiting will be sealed with the present secret. */
  #send(to: Did, statements: readonly Signed[]): void {
    const { epoch, key } = this.keyring;
    const notes = (all: readonly Signed[]) =>
      [...runsOf(all, weightOf)].map((run) => encodeKeyNote(key.id, { statements: run }));
    let frames: Uint8Array[];
    if (this.members.isOut(to)) frames = notes(this.#removalFor(to));
    else {
      this.#told.delete(to);
      const offered = this.#mayHold(to) ? epoch : undefined;
      frames = [...notes(statements), encodeKeyNote(key.id, { has: this.statements.ids }, offered)];
    }
    this.ready.outgoing.unshift(...frames.map((frame) => ({ route: 'unsealed' as const, to, frame })));
  }

  /** A removed key is told of its own removal, so that its node can say why it hears nobody, and of nothing else. */
  #removalFor(peer: Did): Signed[] {
    const { standing } = this.self;
    const revocation = standing.about(peer).find(({ type }) => type === 'revoke');
    const news = revocation ? 'revoked' : 'removed';
    if (this.#told.get(peer) === news) return [];
    this.#told.set(peer, news);
    const removal = standing.removals.get(peer)?.[0];
    return [...standing.lineTo(removal), ...(revocation && revocation !== removal ? [revocation.signed] : [])];
  }
}
