/** Whatever happens to an invite's text, it gives that very invite or a refusal, and is never taken for a room's name. */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { base32 } from 'multiformats/bases/base32';
import { SocietyError } from '../../src/errors.js';
import { hashOf } from '../../src/protocol/codec.js';
import { decodeInvite, encodeInvite, looksLikeInvite } from '../../src/protocol/invite.js';
import { withoutInvites } from '../../src/protocol/invite-text.js';
import { openRoomKey, privateRoomKey } from '../../src/protocol/room.js';
import { damaged } from './support/damage.js';
import { readOrRefusal } from './support/refusal.js';

const FOUNDER = 'did:society:z6MkhaXgBZDvotDkL5257faiztiGiC2QtKLGpbnnEGta2doK';
const PREFIX_CHARS = 'society:'.length;
const CHECKSUM_CHARS = 8;

const bytes = (length: number) => fc.noBias(fc.uint8Array({ minLength: length, maxLength: length }));
const name = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 20 });
const privateKey = fc
  .tuple(name, bytes(16), bytes(32))
  .map(([name, nonce, secret]) => privateRoomKey({ name, origin: { founder: FOUNDER, nonce }, epoch: 0, secret }));
const addresses = fc.array(
  fc.nat(65_535).map((port) => `/ip4/127.0.0.1/tcp/${port}`),
  { maxLength: 4 },
);
const invites = fc.record({ key: fc.oneof(name.map(openRoomKey), privateKey), addresses }).map(encodeInvite);

const GAPS = ['\n', '\r\n', '\n> ', ' ', '-\n', '\u200b', '\u00ad', '\u00a0'];
const TOKENS = [...GAPS, 'society:', '`', '"', '\\n', 'a', '7', '0', 'ﬀ'];

export const properties = {
  'a damaged invite is read as it was, or refused': fc.property(
    invites.chain((invite) => fc.tuple(fc.constant(invite), damaged(fc.constant(invite), TOKENS))),
    ([invite, text]) => {
      const read = readOrRefusal(() => decodeInvite(text));
      withoutInvites(text);
      if (read instanceof SocietyError) return;
      assert.equal(encodeInvite(read), invite);
      assert.ok(looksLikeInvite(text));
    },
  ),

  'an invite is read through wrapping, capitals and words around it': fc.property(
    invites,
    fc.record({ width: fc.integer({ min: 1, max: 120 }), gap: fc.constantFrom(...GAPS), isUpper: fc.boolean() }),
    fc.tuple(fc.lorem(), fc.lorem()),
    (invite, { width, gap, isUpper }, [before, after]) => {
      const wrapped = invite.replace(new RegExp(`.{${width}}`, 'g'), `$&${gap}`);
      const text = `${before} ${isUpper ? wrapped.toUpperCase() : wrapped} ${after}`;
      assert.equal(encodeInvite(decodeInvite(text)), invite);
    },
  ),

  'changed fields under a right checksum are read or refused': fc.property(
    invites,
    fc.array(fc.noBias(fc.tuple(fc.nat(), fc.nat(255))), { minLength: 1, maxLength: 4 }),
    (invite, changes) => {
      const fields = base32.baseDecode(invite.slice(PREFIX_CHARS, -CHECKSUM_CHARS));
      for (const [at, byte] of changes) fields[at % fields.length] = byte;
      const payload = base32.baseEncode(fields);
      readOrRefusal(() => decodeInvite(`society:${payload}${hashOf(payload).slice(0, CHECKSUM_CHARS)}`));
    },
  ),
};
