/** What a set of statements adds up to, without a running node. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Identity } from '../../src/identity/identity.js';
import { type Amendment, signAmendment } from '../../src/node/membership/amendments.js';
import { StatementSet } from '../../src/node/membership/statement-set.js';
import { encode } from '../../src/protocol/codec.js';
import { readRevocation, writeRevocation } from '../../src/protocol/revocation.js';
import { roomIdOf } from '../../src/protocol/room.js';
import { type Signed, signOne } from '../../src/protocol/signed.js';
import { cutsOf, isInPart } from '../../src/protocol/statements.js';
import { savedText } from '../../src/saved-text.js';

const bytes = (fill: number) => new Uint8Array(32).fill(fill);
const KEYS = [1, 2, 3, 4, 5].map((fill) => new Identity(bytes(fill)));
const [ada, ben, cyd, dan, eve] = KEYS;
const NAMES = new Map(KEYS.map(({ did }, at) => [did, ['ada', 'ben', 'cyd', 'dan', 'eve'][at]]));
const origin = { founder: ada.did, nonce: bytes(0) };
const room = { id: roomIdOf(origin), origin };

function setOf(...batches: Signed[][]): StatementSet {
  const set = new StatementSet(room, { put() {} });
  for (const batch of batches) set.add(set.open(batch));
  return set;
}

/** Returns what the signer knew, and its new statement. */
const sign = (known: Signed[], by: Identity, amendment: Amendment) => [
  ...known,
  ...signAmendment(by, room.id, setOf(known).standing, amendment),
];
const remove = (known, by, { did }) => sign(known, by, { type: 'remove', did, heads: [] });
const admit = (known, by, { did }) => sign(known, by, { type: 'admit', did });
const appoint = (known, by, { did }) => sign(known, by, { type: 'admin', did });
const replace = (known, by, old, next) => sign(known, by, { type: 'replace', did: old.did, successor: next.did });
const revoke = (known, key, fill = 9) =>
  sign(known, dan, { type: 'revoke', revocation: readRevocation(writeRevocation(key, bytes(fill))), heads: [] });

function outcomeOf(...batches: Signed[][]) {
  const { standing } = setOf(...batches);
  const named = (dids) => [...dids].map((did) => NAMES.get(did)).sort();
  return {
    out: named(standing.removals.keys()),
    admins: named(standing.admins),
    holders: KEYS.map(({ did }) => named(standing.holdersOf([did])).join()),
    digest: standing.removalsDigest,
  };
}

const withBen = appoint([], ada, ben);

test('the same statements give the same standing in any order', () => {
  const key = fc.constantFrom(...KEYS);
  const move = fc.record({ kind: fc.nat(6), by: key, about: key, next: key, knows: fc.nat() });
  fc.assert(
    fc.property(fc.array(move, { maxLength: 10 }), fc.nat(), (moves, seed) => {
      // Each signer knows what some earlier one did, so the histories branch as they do in partitions and restores.
      const views = [appoint(withBen, ben, cyd)];
      for (const { kind, by, about, next, knows } of moves) {
        const known = views[knows % views.length];
        const make = [remove, remove, remove, admit, appoint, replace][kind];
        views.push(make ? make(known, by, about, next) : revoke(known, about, views.length));
      }
      const all = [...new Set(views.flat())];
      const [shuffled] = fc.sample(fc.shuffledSubarray(all, { minLength: all.length }), { seed, numRuns: 1 });
      expect(outcomeOf(shuffled)).toEqual(outcomeOf(all));
    }),
    { numRuns: 40, seed: 1 },
  );
});

test('a statement counts only from the founder, or under an appointment of its own signer', () => {
  const as = setOf(withBen).standing.appointmentOf(ben.did).id;
  const borrowed = signOne(
    cyd,
    'statement',
    room.id,
    encode({ type: 'admin', by: cyd.did, did: cyd.did, as, after: [] }),
  );
  expect(outcomeOf(remove(withBen, cyd, eve), [borrowed])).toMatchObject({ out: [], admins: ['ada', 'ben'] });
});

test('an admit lifts only the removals that its signer knew', () => {
  const first = remove(withBen, ada, eve);
  expect(outcomeOf(admit(first, ada, eve)).out).toEqual([]);
  expect(outcomeOf(admit(first, ada, eve), remove(withBen, ben, eve)).out).toEqual(['eve']);
  expect(outcomeOf(admit(withBen, ben, eve), first).out).toEqual(['eve']);
});

test('an admitted admin is an admin again only by a new appointment', () => {
  const back = admit(remove(withBen, ada, ben), ada, ben);
  expect(outcomeOf(back, remove(withBen, ben, eve))).toMatchObject({ out: [], admins: ['ada'] });
  expect(outcomeOf(remove(appoint(back, ada, ben), ben, eve))).toMatchObject({ out: ['eve'], admins: ['ada', 'ben'] });
});

test('a removed admin cannot remove its remover, by itself or through an admin that it names', () => {
  const removed = remove(withBen, ada, ben);
  for (const revenge of [remove(withBen, ben, ada), remove(appoint(withBen, ben, eve), eve, ada)])
    expect(outcomeOf(removed, revenge)).toMatchObject({ out: ['ben'], admins: ['ada'] });
});

test('an admin can remove the founder, whose earlier statements stand and later ones do not', () => {
  const before = remove(withBen, ada, eve);
  expect(outcomeOf(remove(before, ben, ada), admit(before, ada, eve))).toMatchObject({
    out: ['ada', 'eve'],
    admins: ['ben'],
  });
});

test('a removal that was kept outlasts a second removal of its admin by a restored founder', () => {
  expect(outcomeOf(remove(remove(withBen, ben, eve), ada, ben), remove(withBen, ada, ben)).out).toEqual(['ben', 'eve']);
});

test("a revocation beats seniority, and the admins that the key's thief names", () => {
  const theft = remove(remove(appoint(withBen, ada, eve), eve, ada), eve, ben);
  expect(outcomeOf(revoke(withBen, ada), theft, remove(withBen, ada, ben))).toMatchObject({
    out: ['ada'],
    admins: ['ben'],
  });
});

test('a removed admin cannot void what was kept by revoking itself', () => {
  const removed = remove(appoint(remove(withBen, ben, eve), ben, cyd), ada, ben);
  expect(outcomeOf(removed, revoke([], ben))).toMatchObject({ out: ['ben', 'eve'], admins: ['ada', 'cyd'] });
});

test('a published revocation cannot be published again by someone without its file', () => {
  const { signed } = readRevocation(writeRevocation(eve, bytes(9)));
  const copy = sign([], dan, { type: 'revoke', revocation: { did: eve.did, signed, publisher: dan }, heads: [] });
  expect(outcomeOf(copy).out).toEqual([]);
});

test('roles follow a line of replacements, and can be given to another or given back', () => {
  const first = replace([], ada, ben, cyd);
  expect(outcomeOf(replace(first, ada, cyd, dan)).holders).toEqual(['ada', 'dan', 'dan', 'dan', 'eve']);
  expect(outcomeOf(replace(first, ada, ben, eve)).holders).toEqual(['ada', 'eve', 'cyd', 'dan', 'eve']);
  expect(outcomeOf(replace(first, ada, cyd, ben)).holders).toEqual(['ada', 'ben', 'ben', 'dan', 'eve']);
  expect(outcomeOf(remove(first, ada, cyd)).holders).toEqual(['ada', '', '', 'dan', 'eve']);
});

test('a cut of 30,000 logs is split into statements that each fit a frame and cover their own logs', () => {
  const heads = Array.from({ length: 30_000 }, (_, at) => [
    `chain_${at.toString(16).padStart(32, '0')}`,
    at,
    'a'.repeat(64),
  ]);
  const cuts = cutsOf([], heads);
  expect(heads.every(([log]) => cuts.filter(({ part }) => isInPart(log, part)).length === 1)).toBe(true);
  const { standing } = setOf(sign([], ada, { type: 'remove', did: eve.did, heads }));
  expect(standing.removals.get(eve.did).flatMap(({ cut }) => cut.heads)).toHaveLength(heads.length);
});

describe("a revocation's file", () => {
  const text = writeRevocation(eve, bytes(9));

  test.each([
    ['with a BOM and CRLF', Buffer.from(`\ufeff${text.replaceAll('\n', ' \r\n')}`)],
    ['as UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['quoted in a mail', Buffer.from(`Here it is:\n${text.replace(/^/gm, '> ')}\nRegards`)],
    ['on one line, with dashes changed', Buffer.from(text.replaceAll('\n', '\u00a0').replaceAll('--', '—'))],
    ['pasted twice', Buffer.from(text + text)],
  ])('is read %s', (_, saved) => {
    expect(readRevocation(savedText(saved)).did).toBe(eve.did);
  });

  test.each([
    ['', 'not a revocation'],
    [text.slice(0, -60), 'damaged or cut short'],
    [text.replace(/-\n./, '-\n9'), 'damaged or cut short'],
    [text + writeRevocation(ben, bytes(8)), 'more than one'],
  ])('is refused with the cause, case %#', (bad, cause) => {
    expect(() => readRevocation(bad)).toThrow(cause);
  });
});
