/** Whatever happens to an invite's text, it gives that very invite or a refusal. */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { SocietyError } from '../../src/errors.js';
import { decodeInvite, encodeInvite } from '../../src/protocol/invite.js';
import { openRoomKey } from '../../src/protocol/room.js';
import { damaged } from './support/damage.js';

const INVITE = encodeInvite({ key: openRoomKey('team'), addresses: ['/ip4/127.0.0.1/tcp/4001'] });

export const properties = {
  'a damaged invite is read as it was, or refused': fc.property(damaged(fc.constant(INVITE), ['\n', '> ']), (text) => {
    try {
      assert.equal(encodeInvite(decodeInvite(text)), INVITE);
    } catch (error) {
      if (!(error instanceof SocietyError)) throw error;
    }
  }),
};
