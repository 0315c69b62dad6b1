/**
 * Counts Ed25519 operations in `node:crypto`, underneath the nodes. Every node asks for each check itself, and is
 * counted. The verdict is a pure function of key, message and signature, so it is computed only the first time.
 */
import crypto, { type KeyObject } from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';

const textOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString('latin1');

export class Signatures {
  made = 0;
  verified = 0;
  readonly #verdicts = new Map<KeyObject, Map<string, boolean>>();
  readonly #timesAccepted = new Map<string, number>();

  timesAccepted(signature: Uint8Array): number {
    return this.#timesAccepted.get(textOf(signature)) ?? 0;
  }

  /** Counts for the whole process while `task` runs, so only one may run at a time. */
  async countDuring(task: () => Promise<void>): Promise<void> {
    const { sign, verify } = crypto;
    Object.assign(crypto, {
      sign: (algorithm: null, message: Uint8Array, key: KeyObject) => {
        this.made++;
        return sign(algorithm, message, key);
      },
      verify: (algorithm: null, message: Uint8Array, key: KeyObject, signature: Uint8Array) =>
        this.#verify(key, message, signature, () => verify(algorithm, message, key, signature)),
    });
    syncBuiltinESMExports();
    try {
      await task();
    } finally {
      Object.assign(crypto, { sign, verify });
      syncBuiltinESMExports();
    }
  }

  #verify(key: KeyObject, message: Uint8Array, signature: Uint8Array, compute: () => boolean): boolean {
    this.verified++;
    const verdicts = this.#verdicts.get(key) ?? new Map<string, boolean>();
    const input = `${signature.length} ${textOf(signature)}${textOf(message)}`;
    const verdict = verdicts.get(input) ?? compute();
    this.#verdicts.set(key, verdicts.set(input, verdict));
    if (verdict) this.#timesAccepted.set(textOf(signature), this.timesAccepted(signature) + 1);
    return verdict;
  }
}
