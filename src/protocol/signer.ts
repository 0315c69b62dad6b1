import type { z } from 'zod';
import type { Did } from '../identity/did.js';
import type { Identity } from '../identity/identity.js';
import { type Act, openAct } from './act.js';
import { encode, type Hash } from './codec.js';
import { type Commit, openCommit } from './commit.js';
import { openSigned, SignatureCache, type Signed, type SignedKind, signAll } from './signed.js';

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

  openActs(all: Iterable<Signed>): Act[] {
    return [...all].flatMap((signed) => openAct(signed, this.room, this.#cache) ?? []);
  }
}
