import { base32 } from 'multiformats/bases/base32';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import { decode, encode, hashOf } from './codec.js';
import { epochShape, isWarranted } from './epochs.js';
import { candidateSplitsOf } from './invite-text.js';
import { LIMITS } from './limits.js';
import { openRoomKey, privateRoomKey, type RoomKey } from './room.js';
import { originSchema } from './statements.js';

export { looksLikeInvite } from './invite-text.js';

const PREFIX = 'society:';
const CHECKSUM_CHARS = 8;
const MAX_ADDRESSES = 16;

const inviteSchema = z.object({
  name: z.string().min(1).max(LIMITS.nameChars),
  addresses: z.array(z.string()).max(MAX_ADDRESSES),
  private: z
    .object({
      origin: originSchema,
      ...epochShape,
    })
    .optional(),
});

export interface Invite {
  readonly key: RoomKey;
  /** Where the inviter could be dialled when it made the invite. */
  readonly addresses: string[];
}

const checksumOf = (text: string): string => hashOf(text).slice(0, CHECKSUM_CHARS);

export function encodeInvite({ key: { name, origin, epoch, secret, warrant }, addresses }: Invite): string {
  const fields = {
    name,
    addresses: addresses.slice(0, MAX_ADDRESSES),
    private: origin && { origin, epoch, secret, warrant },
  };
  const payload = base32.baseEncode(encode(fields));
  return PREFIX + payload + checksumOf(payload);
}

/** A valid checksum shows only that the text is undamaged, so its contents still need validating. */
function fieldsIn(payload: string): z.infer<typeof inviteSchema> | undefined {
  try {
    return decode(inviteSchema, base32.baseDecode(payload));
  } catch {
    return undefined;
  }
}

export function decodeInvite(text: string): Invite {
  const whole = [...candidateSplitsOf(text, CHECKSUM_CHARS)].filter(
    ([payload, checksum]) => checksum === checksumOf(payload),
  );
  const [payload, another] = new Set(whole.map(([payload]) => payload));
  if (another) throw new SocietyError('invalid_input', 'The text holds more than one invite. Give one at a time.');
  const invite = payload && fieldsIn(payload);
  if (!invite)
    throw new SocietyError('invalid_input', 'The invite is damaged or cut short. Copy the whole of it again.');
  const { name, addresses } = invite;
  const key = invite.private ? privateRoomKey({ name, ...invite.private }) : openRoomKey(name);
  if (isWarranted(key)) return { key, addresses };
  throw new SocietyError(
    'not_authorized',
    "The invite's secret is not one that an admin of the room made. Do not use it.",
  );
}
