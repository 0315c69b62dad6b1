/** A DID and a libp2p peer ID are two spellings of one ed25519 key. */
import { generateKeyPairFromSeed } from '@libp2p/crypto/keys';
import type { PeerId, PrivateKey } from '@libp2p/interface';
import { type Did, didOf } from '../../../identity/did.js';
import { hasSoundKey, type Identity } from '../../../identity/identity.js';

export function privateKeyOf(identity: Identity): Promise<PrivateKey> {
  return generateKeyPairFromSeed('Ed25519', identity.exportSeed());
}

/** Nothing for a peer whose key is of another type or unsound, since it can be no member. */
export function didOfPeer(peer: PeerId): Did | undefined {
  if (peer.type !== 'Ed25519') return undefined;
  const did = didOf(peer.publicKey.raw);
  return hasSoundKey(did) ? did : undefined;
}
