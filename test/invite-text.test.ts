import { expect, test } from 'vitest';
import { Identity } from '../src/identity/identity.js';
import { decodeInvite, encodeInvite, looksLikeInvite } from '../src/protocol/invite.js';
import { withoutInvites } from '../src/protocol/invite-text.js';
import { openRoomKey, privateRoomKey } from '../src/protocol/room.js';

const bytes = (length: number) => Uint8Array.from({ length }, (_, at) => at * 37 + 11);
const { did } = new Identity(bytes(32));
const key = privateRoomKey({ name: 'lab', origin: { founder: did, nonce: bytes(16) }, epoch: 0, secret: bytes(32) });
const INVITE = encodeInvite({ key, addresses: ['/ip4/127.0.0.1/tcp/4001'] });
const OPEN = encodeInvite({ key: openRoomKey('a'), addresses: [] });

const broken = (width: number, gap: string) => INVITE.replace(new RegExp(`.{${width}}`, 'g'), `$&${gap}`);

const PASTED = {
  whole: INVITE,
  wrapped: broken(72, '\r\n'),
  spaced: broken(5, ' '),
  'quoted in a reply': `> ${broken(40, '\n> > ')}`,
  'in backticks': `\`\`\`text\n${broken(60, '`\n`')}\n\`\`\``,
  'in curly quotes': `“${INVITE}”.`,
  'with invisible characters': broken(3, '\u200b').replace(/.{50}/g, '$&\u00ad'),
  hyphenated: broken(30, '-\n'),
  'in capitals': INVITE.toUpperCase(),
  'among words': `I am ${did}, join our society: ${INVITE} decade 2 beef, see you at 10`,
  'without its prefix': INVITE.slice('society:'.length),
};

const DAMAGED = {
  'cut short': INVITE.slice(0, 90),
  'cut shorter': INVITE.slice(0, 15),
  'with a wrong letter': `${INVITE.slice(0, 100)}1${INVITE.slice(101)}`,
  'with a line lost': broken(20, '\n').split('\n').toSpliced(4, 1).join('\n'),
  'with its prefix mistyped and its end lost': `sociey;${broken(11, ' ').slice(8, 120)}`,
  'with its start lost': INVITE.slice(150),
  'with its middle elided': `${INVITE.slice(0, 60)}... ${INVITE.slice(-60)}`,
};

test.each(Object.entries(PASTED))('an invite is read %s', (_, text) => {
  expect(looksLikeInvite(text)).toBe(true);
  expect(decodeInvite(text)).toEqual(decodeInvite(INVITE));
});

test.each(Object.entries(DAMAGED))('an invite %s is refused, and is no name of a room', (_, text) => {
  expect(looksLikeInvite(text)).toBe(true);
  expect(() => decodeInvite(text)).toThrow(/damaged/);
});

test('two invites are refused, unless they are the same', () => {
  expect(decodeInvite(`${OPEN}\n> ${OPEN}`).key.name).toBe('a');
  expect(() => decodeInvite(`${OPEN}\n${INVITE}`)).toThrow(/more than one/);
});

test.each(Object.entries({ ...PASTED, ...DAMAGED }))('a message shows nothing of an invite %s', (_, text) => {
  for (const quoted of [`'${text}'`, JSON.stringify(text)]) {
    const shown = withoutInvites(`The argument ${quoted} is invalid. Give a number from 1 to 9.`);
    expect(shown).toMatch(/^The argument .*\[invite\].* is invalid\. Give a number from 1 to 9\.$/s);
    const compact = shown.toLowerCase().replace(/\W/g, '');
    for (let at = 'society:'.length; at + 6 <= INVITE.length; at++)
      expect(compact).not.toContain(INVITE.slice(at, at + 6));
  }
});

test('names and IDs are left alone', () => {
  const cid = 'bafkreihdwdcefgh4dqkjv67uzcmw7ojee6xedzdetojuzjevtenxquvyku';
  const names = [
    'lobby',
    'The society for 24 rather long names of rooms that go on and on',
    key.id,
    'ab23'.repeat(16),
    cid,
  ];
  expect(names.filter(looksLikeInvite)).toEqual([]);
  for (const text of [...names, did, 'Mind and society: understanding 2024']) expect(withoutInvites(text)).toBe(text);
});
