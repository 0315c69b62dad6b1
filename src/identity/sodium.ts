/** libsodium, which signs and verifies in half the time of `node:crypto`. The package has it for the commonest platforms only. */
import { createRequire } from 'node:module';

/** The part of `sodium-native` that is used. */
interface Sodium {
  /** `secretKey` is the seed and then the public key. */
  crypto_sign_detached(signature: Uint8Array, message: Uint8Array, secretKey: Uint8Array): void;
  crypto_sign_verify_detached(signature: Uint8Array, message: Uint8Array, publicKey: Uint8Array): boolean;
}

let loaded: { sodium?: Sodium } | undefined;

/** Undefined where its binary cannot be loaded. It is loaded on first use, since most commands sign nothing. */
export function loadSodium(): Sodium | undefined {
  try {
    loaded ??= { sodium: createRequire(import.meta.url)('sodium-native') };
  } catch {
    loaded = {};
  }
  return loaded.sodium;
}
