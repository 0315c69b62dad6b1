import { expect, test } from 'vitest';
import { encode, hashOf } from '../src/protocol/codec.js';
import { signOne } from '../src/protocol/signed.js';
import { verifyHistory } from '../src/verify/verify.js';
import { ann, approver, bob, Forge, cat as founder, leader, ORIGIN, ROOM } from './support/forge.js';

const statement = (by, fields, room = ROOM) =>
  signOne(by, 'statement', room, encode({ by: by.did, after: [], ...fields }));
const REPLACE = { type: 'replace', did: approver.did, successor: bob.did };
const appointment = statement(founder, { type: 'admin', did: ann.did });
const as = hashOf(appointment.body);

/** The problems of a chain in which bob approves, in a commit that carries this line of statements. */
function problemsWith(line, origin = ORIGIN): string[] {
  const log = new Forge([{ step_id: 'a', action: 'publish' }]);
  log.answer(bob, log.request('a', 'publish')).commit({ replacements: line && [{ origin, line }] });
  return verifyHistory(log.history).problems;
}

test("Gated: a successor's approval is sound with a replacement by the founder or an admin", () => {
  expect(problemsWith([statement(founder, REPLACE)])).toEqual([]);
  expect(problemsWith([appointment, statement(ann, { ...REPLACE, as })])).toEqual([]);
});

test.each([
  ['no replacement', undefined],
  ['one by the leader', [statement(leader, REPLACE)]],
  ['one by the leader, who names itself the founder', [statement(leader, REPLACE)], { ...ORIGIN, founder: leader.did }],
  ["one under another key's appointment", [appointment, statement(leader, { ...REPLACE, as })]],
  ['one for another room', [statement(founder, REPLACE, 'elsewhere')]],
  ['one of another key', [statement(founder, { ...REPLACE, did: ann.did })]],
])("Gated: a successor's approval is exposed with %s", (_, line, origin = ORIGIN) => {
  expect(problemsWith(line, origin)).toContainEqual(expect.stringMatching(/^Gated: .*not an approver/));
});
