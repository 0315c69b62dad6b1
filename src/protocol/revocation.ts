/**
 * A key's signed word that it is no longer to be trusted, made ahead of need and good in any room. It names a one-time
 * key whose seed stays in the file, so a member who has only seen it published cannot publish it again with another cut.
 */
import { base32 } from 'multiformats/bases/base32';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import { type Did, didSchema } from '../identity/did.js';
import { Identity, SEED_BYTES } from '../identity/identity.js';
import { bytesSchema, decode, encode, hashOf } from './codec.js';
import { openSigned, type Signed, signedSchema, signOne } from './signed.js';

const ANY_ROOM = '';
const BEGIN = '-----BEGIN SOCIETY REVOCATION-----';
const END = '-----END SOCIETY REVOCATION-----';
/** A mail client may have wrapped or quoted the lines, and an editor changed the dashes. */
const BLOCK = /BEGIN\s+SOCIETY\s+REVOCATION([\s\S]*?)END\s+SOCIETY\s+REVOCATION/gi;
const CHECKSUM_CHARS = 8;
const LINE = /.{1,64}/g;

const bodySchema = z.object({ by: didSchema, publisher: didSchema });
const fileSchema = z.object({
  revocation: signedSchema,
  seed: bytesSchema.refine((seed) => seed.length === SEED_BYTES),
});

export interface Revocation {
  /** The key that it revokes. */
  readonly did: Did;
  readonly signed: Signed;
  readonly publisher: Identity;
}

/** The one key that may publish it, if `did` signed it. */
export function publisherOf(revocation: Signed, did: Did): Did | undefined {
  const body = openSigned(bodySchema, revocation, 'revocation', ANY_ROOM);
  return body?.by === did ? body.publisher : undefined;
}

const checksumOf = (payload: string): string => hashOf(payload).slice(0, CHECKSUM_CHARS);

/** `seed` must be random. */
export function writeRevocation(identity: Identity, seed: Uint8Array): string {
  const body = encode({ by: identity.did, publisher: new Identity(seed).did });
  const payload = base32.baseEncode(encode({ revocation: signOne(identity, 'revocation', ANY_ROOM, body), seed }));
  return [
    `This revokes the key ${identity.did}, for good.`,
    'Keep it secret, and away from the node. To use it, on any member: society-node key revoke FILE',
    '',
    BEGIN,
    ...((payload + checksumOf(payload)).match(LINE) ?? []),
    END,
    '',
  ].join('\n');
}

function revocationIn(block: string): Revocation | undefined {
  const payload = block.slice(0, -CHECKSUM_CHARS);
  if (checksumOf(payload) !== block.slice(-CHECKSUM_CHARS)) return undefined;
  let file: z.infer<typeof fileSchema> | undefined;
  try {
    file = decode(fileSchema, base32.baseDecode(payload));
  } catch {
    return undefined;
  }
  const body = file && openSigned(bodySchema, file.revocation, 'revocation', ANY_ROOM);
  if (!file || !body) return undefined;
  const publisher = new Identity(file.seed);
  return publisher.did === body.publisher ? { did: body.by, signed: file.revocation, publisher } : undefined;
}

export function readRevocation(text: string): Revocation {
  const refuse = (message: string) => new SocietyError('invalid_input', message);
  if (!/SOCIETY\s+REVOCATION/i.test(text))
    throw refuse('That is not a revocation. One is made with "society-node key revocation -o FILE".');
  const blocks = [...text.matchAll(BLOCK)].map(([, block = '']) => block.toLowerCase().replace(/[^a-z0-9]/g, ''));
  const [block, another] = new Set(blocks);
  if (another) throw refuse('The text holds more than one revocation. Give one at a time.');
  const revocation = block && revocationIn(block);
  if (!revocation) throw refuse('The revocation is damaged or cut short. Copy the whole of it again.');
  return revocation;
}
