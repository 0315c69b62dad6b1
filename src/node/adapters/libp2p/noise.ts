/**
 * js-libp2p's Noise learns that it has read everything by throwing a `RangeError`, once for each packet. Recording that
 * error's stack costs as much as decrypting a small frame.
 */
import { noise } from '@chainsafe/libp2p-noise';
import type { SecuredConnection } from '@libp2p/interface';

/** Private to the library, hence optional. If an upgrade moves it, the test that counts these errors fails. */
interface EncryptedStream {
  decoder?: { lengthDecoder(bytes: { byteLength: number }): number };
}

const LENGTH_BYTES = 2;

function waitWithoutThrowing<Secured extends SecuredConnection>(secured: Secured): Secured {
  const { decoder } = secured.connection as EncryptedStream;
  const readLength = decoder?.lengthDecoder;
  // Until a whole length has come, any answer makes the decoder wait.
  if (decoder && readLength)
    decoder.lengthDecoder = (bytes) => (bytes.byteLength < LENGTH_BYTES ? 0 : readLength(bytes));
  return secured;
}

export const noiseEncrypter: ReturnType<typeof noise> = (components) => {
  const encrypter = noise()(components);
  for (const method of ['secureInbound', 'secureOutbound'] as const) {
    const secure = encrypter[method].bind(encrypter);
    encrypter[method] = async (connection, options) => waitWithoutThrowing(await secure(connection, options));
  }
  return encrypter;
};
