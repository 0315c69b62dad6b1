/** A DID and a libp2p peer ID are two encodings of one ed25519 key. */
import { generateKeyPairFromSeed } from '@libp2p/crypto/keys';
import type { PeerId, PrivateKey } from '@libp2p/interface';
import { type Did, didOf } from '../../../identity/did.js';
import { hasSoundKey, type Identity } from '../../../identity/identity.js';

export function privateKeyOf(identity: Identity): Promise<PrivateKey> {
  return generateKeyPairFromSeed('Ed25519', identity.exportSeed());
}

/** Undefined if the peer's key is not a sound ed25519 key, since such a peer cannot be a member. */
export function didOfPeer(peer: PeerId): Did | undefined {
  if (peer.type !== 'Ed25519') return undefined;
  const did = didOf(peer.publicKey.raw);
  return hasSoundKey(did) ? did : undefined;
}
