import type { z } from 'zod';
import type { Did } from '../identity/did.js';
import type { CheckSignature, Identity } from '../identity/identity.js';
import { type Act, openAct } from './act.js';
import { encode, type Hash } from './codec.js';
import { type Commit, openCommit } from './commit.js';
import { openSigned, SignatureCache, type Signed, type SignedKind, signAll } from './signed.js';

/** Passes every signature for now, and starts a check of each that `known` lacks. Nothing is sound until those end. */
class PendingChecks extends SignatureCache {
  readonly verdicts: Promise<boolean>[] = [];

  constructor(
    private readonly known: SignatureCache,
    private readonly check: CheckSignature,
  ) {
    super();
  }

  override has(by: Did, statement: string, sig: Uint8Array): boolean {
    if (this.known.has(by, statement, sig) || super.has(by, statement, sig)) return true;
    this.add(by, statement, sig);
    this.verdicts.push(this.#verdictOn(by, statement, sig));
    return true;
  }

  async #verdictOn(by: Did, statement: string, sig: Uint8Array): Promise<boolean> {
    const isGood = await this.check(by, Buffer.from(statement), sig);
    if (isGood) this.known.add(by, statement, sig);
    return isGood;
  }
}

/** Signs for this agent in one room, and checks what others have signed there. */
export class Signer {
  readonly did: Did;
  readonly #cache = new SignatureCache();

  constructor(
    private readonly identity: Identity,
    readonly room: string,
  ) {
    this.did = identity.did;
  }

  signAll(kind: SignedKind, bodies: Uint8Array[], hashes?: Hash[]): Signed[] {
    return signAll(this.identity, kind, this.room, bodies, this.#cache, hashes);
  }

  sign(kind: SignedKind, body: { by: Did }): Signed {
    return this.signAll(kind, [encode(body)])[0] as Signed;
  }

  open<Body extends { by: Did }>(schema: z.ZodType<Body>, kind: SignedKind, signed: Signed): Body | undefined {
    return openSigned(schema, signed, kind, this.room, this.#cache);
  }

  openCommit(signed: Signed): Commit | undefined {
    return openCommit(signed, this.room, this.#cache);
  }

  /** Those that are sound. */
  openCommits(all: readonly Signed[]): Commit[] {
    return all.flatMap((signed) => this.openCommit(signed) ?? []);
  }

  /** The same, with the signatures left to `check`, which may use other threads. */
  async openCommitsWith(check: CheckSignature, all: readonly Signed[]): Promise<Commit[]> {
    const checks = new PendingChecks(this.#cache, check);
    const commits = all.flatMap((signed) => openCommit(signed, this.room, checks) ?? []);
    const areAllGood = (await Promise.all(checks.verdicts)).every(Boolean);
    return areAllGood ? commits : this.openCommits(all);
  }

  openActs(all: Iterable<Signed>): Act[] {
    return [...all].flatMap((signed) => openAct(signed, this.room, this.#cache) ?? []);
  }
}
