/** Every decoder is fed damaged and absurd input. `FUZZ_SEED` and `FUZZ_SCALE` search further. */
import fc from 'fast-check';
import { base32 } from 'multiformats/bases/base32';
import { expect, test } from 'vitest';
import { SocietyError } from '../../src/errors.js';
import { encode, hashOf } from '../../src/protocol/codec.js';
import { logIdOf } from '../../src/protocol/commit.js';
import { blobRefOf } from '../../src/protocol/content.js';
import { decodeInvite, encodeInvite } from '../../src/protocol/invite.js';
import { privateRoomKey } from '../../src/protocol/room.js';
import { type SignedKind, signOne } from '../../src/protocol/signed.js';
import { ownCardId } from '../../src/rules/knowledge/cards.js';
import { readFindings } from '../../src/rules/knowledge/findings.js';
import { verifyExport } from '../../src/verify/export.js';
import { CHAIN_HEADER, type Row, type Scene, updateOf, withMallory } from '../support/mallory.js';
import { agreeable, task } from '../support/sim.js';
import { damaged, warped } from './mutations.js';

const seed = Number(process.env.FUZZ_SEED ?? 1);
const runs = (count: number) => ({ seed, numRuns: count * Number(process.env.FUZZ_SCALE ?? 1), endOnFailure: true });
const mangled = (value: object) =>
  fc.oneof(damaged(encode(value)), warped(value).map(encode), warped(value).map(encode));
const damagedText = (text: string) => damaged(Buffer.from(text)).map((bytes) => Buffer.from(bytes).toString());
const HASH = hashOf('');
const WINDOW = {
  recurrence: { type: 'weekly', daysOfWeek: [1], startTime: '09:00', endTime: '17:00' },
  timeZone: 'Europe/Paris',
  startAt: 1,
};
const FINDINGS = {
  cards: [{ type: 'fact', title: 'Tea', content: 'Tea is hot.', confidence: 0.5, tags: ['tea'] }],
  hypotheses: [{ statement: 'Tea cools.', confidence: 0.5 }],
  frontier: ['Coffee'],
  goalMet: false,
  plan: [task('t')],
};

/** A node that has thrown stops, and then rejects every call. */
async function expectWell({ a, run, world }: Scene) {
  await world.advance(20);
  const { client } = a;
  await run(
    Promise.all([
      client.listChains(),
      client.listMissions(),
      client.listApprovals(),
      client.getStatus(),
      client.searchCards({ query: 'tea' }),
    ]),
  );
}

async function feed<T>(scene: Scene, inputs: fc.Arbitrary<T>, count: number, deliver: (input: T) => unknown) {
  const survives = fc.asyncProperty(inputs, async (input) => {
    await deliver(input);
    await expectWell(scene);
  });
  await fc.assert(survives, runs(count));
  scene.a.client.work(agreeable);
  expect((await scene.ended(await scene.summon([task('t')]))).status).toBe('completed');
  await expectWell(scene);
}

test('frames, envelopes, queries and Raft messages', async () => {
  const scene = await withMallory({ a: {} });
  const { a, mallory, frameOf, publish, tell } = scene;
  const log = await scene.summon([task('t')]);
  const queries = [
    { type: 'digests', root: HASH },
    { type: 'heads', buckets: [0, 255] },
    { type: 'commits', wants: [{ log, from: 0 }] },
    { type: 'hold', log, seq: 0 },
    { type: 'chunk', cid: blobRefOf(new Uint8Array()).cid, index: 0 },
  ].map((query) => ({ type: 'query', id: 'q', query }));
  const raft = [
    { type: 'append', prev: { seq: 0, hash: HASH }, commits: [], committed: 0, hearsMajority: true },
    { type: 'appendResponse', matched: 1 },
    { type: 'requestVote', tip: { term: 0, seq: 0 }, isPreVote: false },
    { type: 'voteResponse', tip: { term: 0, seq: 0 }, preVoteFor: 1 },
  ].map((message) => ({ type: 'raft', messages: [{ ...message, log, term: 1 }] }));
  const inputs = fc.constantFrom(...queries, ...raft).chain((message) => {
    const envelope = { message, relay: { from: mallory.did, to: a.did } };
    return fc.tuple(damaged(frameOf(encode(envelope))), mangled(envelope), warped(message));
  });
  await feed(scene, inputs, 150, ([frame, envelope, message]) => {
    publish(frame);
    publish(frameOf(envelope));
    tell(message);
  });
});

test('answers', async () => {
  const scene = await withMallory({ a: {} });
  const { a, mallory, received, tell, found, world } = scene;
  const blob = Buffer.from('blob');
  const { log, hash, signed } = found('chain', {}, { blobs: [blobRefOf(Buffer.from('other'))] });
  const genuine = {
    digests: ['1', '2'],
    heads: { covered: 2, heads: [{ log, handovers: 0, term: 0, seq: 0, hash, leader: mallory.did }] },
    commits: [signed],
    chunk: blob,
  };
  tell({ type: 'acts', acts: [] });
  const answered = new Set<string>();
  await feed(scene, warped(genuine), 60, async (answers: Record<string, unknown>) => {
    a.client.getChain(log).catch(() => {});
    for (let round = 0; round < 5; round++) {
      await world.advance(20);
      for (const message of received.splice(0)) {
        if (message.type !== 'query') continue;
        answered.add(message.query.type);
        tell({ type: 'answer', id: message.id, answer: answers[message.query.type] });
      }
    }
  });
  expect([...answered].sort()).toEqual(Object.keys(genuine).sort());
});

test('signed beats, acts, intents, refusals, commits, votes and consents', async () => {
  const scene = await withMallory({ a: {} });
  const { mallory, tell, act, beat, found, commit, sign } = scene;
  const id = await scene.summon([task('t', [], { max_retries: 10_000 }), task('u')]);
  const grant = { step: 't', grant: 1 };
  const intents = [
    { type: 'claim', capabilities: ['c'], boot: 'b', standing: false, step: 't', except: ['u'] },
    { type: 'start', ...grant },
    { type: 'ask', ...grant, action: 'send', details: 'd', occurrence: 1 },
    {
      type: 'submit',
      ...grant,
      status: 'failed',
      memo: 'm',
      artifacts: [],
      findings: JSON.stringify(FINDINGS),
      cost: 1,
    },
    { type: 'review', ...grant, inputs: HASH, decision: 'approve', feedback: 'f', subjects: ['u'] },
    { type: 'release', ...grant, cause: 'released' },
    { type: 'deny', approval: 'x', reason: 'r' },
    { type: 'window', window: WINDOW },
  ];
  const { signed: first, log, hash } = found('chain', { main: updateOf([['header', 'only', CHAIN_HEADER]]) });
  const next = {
    v: 1,
    room: 'lab',
    by: mallory.did,
    log,
    term: 0,
    seq: 1,
    prev: hash,
    time: 0,
    acts: [],
    updates: [],
    blobs: [],
  };
  tell({ type: 'commits', commits: [first] });
  tell({ type: 'acts', acts: [sign('act', act(id, intents[0]))] });
  const signBytes = (kind: SignedKind, body: Uint8Array) => signOne(mallory.identity, kind, 'lab', body);
  const inputs = fc.record({
    beat: fc
      .nat()
      .chain((counter) =>
        mangled({ ...beat(counter), bootedAt: counter, cappedUntil: 1, slots: 1, free: 1, holding: [[id, 't', 1]] }),
      ),
    act: fc.constantFrom(...intents).chain((intent) =>
      fc.oneof(
        mangled(act(id, intent)),
        warped(intent).map((odd) => encode(act(id, odd))),
      ),
    ),
    claim: mangled({ by: mallory.did, room: 'lab', leader: scene.a.did, capabilities: [] }),
    refusal: mangled({ by: mallory.did, act: HASH, code: 'not_found', message: 'm' }),
    commit: mangled(next),
    vote: mangled({ by: mallory.did, log, term: 1, candidate: mallory.did }),
    consent: mangled({ by: mallory.did, log, seq: 0, handover: 1 }),
  });
  await feed(scene, inputs, 120, (bodies) => {
    tell({ type: 'beat', beat: signBytes('beat', bodies.beat) });
    tell({ type: 'acts', acts: [signBytes('act', bodies.act)] });
    tell({ type: 'claim', claim: signBytes('claim', bodies.claim) });
    tell({ type: 'refusals', refusals: [signBytes('refusal', bodies.refusal)] });
    const elected = commit({ ...next, term: 1, votes: [signBytes('vote', bodies.vote)] });
    const handedOver = commit({ ...next, handovers: 1, consent: signBytes('consent', bodies.consent) });
    tell({ type: 'commits', commits: [signBytes('commit', bodies.commit), elected, handedOver] });
  });
});

type Kind = 'chain' | 'mission' | 'agent';

function docsOf({ a, mallory }: Scene): Record<Kind, Row[]> {
  const agent = mallory.did;
  const attempt = { agent, boot: 'b', claim: HASH, standing: true, outcome: 'accepted', started_at: 0, ended_at: 1 };
  const asking = { status: 'open', asked_at: 0, details: 'd' };
  const checkpoint = { frontier: ['f'], hypotheses: [], knowledgeCards: 1, timestamp: 1 };
  return {
    chain: [
      ['header', 'only', CHAIN_HEADER],
      ['progress', 'only', { status: 'running', ended_at: 1 }],
      ['standing_claims', HASH, { body: new Uint8Array(1), path: new Uint8Array(), sig: new Uint8Array(64) }],
      ['steps', 't', { status: 'completed', grant: 1, attempts: 1, agent }],
      ['steps', 'u', { status: 'pending', grant: 1, attempts: 1, not_before: 1, round: 0, failures: 1 }],
      ['attempts', '1:t', attempt],
      ['attempts', '1:u', { ...attempt, agent: a.did, outcome: 'running', judged_by: '1:t' }],
      [
        'results',
        '1:t',
        { act: HASH, memo: 'm', artifacts: [], findings: JSON.stringify(FINDINGS), citations: '[]', cost: 1 },
      ],
      [
        'approvals',
        'x',
        { ...asking, step: 'u', action: 'send', inputs: HASH, occurrence: 0, round: 0, asked_by: agent },
      ],
    ],
    mission: [
      [
        'header',
        'only',
        {
          ...CHAIN_HEADER,
          policy: 'autonomous',
          cadence: { intervalMs: 60_000 },
          max_cycles: 2,
          budget: { maxSteps: 1 },
        },
      ],
      [
        'course',
        'only',
        {
          cycle: 1,
          due: 1,
          hours: { isOpen: true, since: 0, until: 1 },
          spent: { steps: 1, cost: 1 },
          failed_in_a_row: 0,
          request: 'r',
          is_reflecting: false,
        },
      ],
      ['window', 'only', WINDOW],
      ['cycles', '2', { status: 'running', started_at: 1 }],
      ['cycles', '1', { status: 'completed', started_at: 0, ended_at: 1 }],
      ['checkpoints', '1', JSON.stringify(checkpoint)],
      ['notes', '1', 'n'],
      ['requests', 'r', asking],
    ],
    agent: [
      ['cards', 'c', JSON.stringify(FINDINGS.cards[0])],
      ['links', 'a b c', true],
      ['votes', 'c', { vote: 'up', at: 1 }],
      ['retractions', 'c', { reason: 'r' }],
    ],
  };
}

/** Each log has a new leader, since a leader's logs are refused once too many of them have been quarantined. */
async function feedLogs(
  kind: Kind,
  updates: (rows: Row[]) => fc.Arbitrary<Uint8Array>,
  count: number,
  isHandedOver = false,
) {
  const scene = await withMallory({ a: {} });
  const { a, world, run, sign, tell, beat } = scene;
  const docs = docsOf(scene);
  a.client.work(agreeable);
  let leaders = 0;
  const deliver = async (update: Uint8Array) => {
    const { identity } = world.machine(`leader ${leaders++}`);
    const charter = { kind, nonce: new Uint8Array(), voters: [identity.did], approvers: [a.did], gates: [] };
    const cycle = kind === 'mission' ? [{ doc: '1', update: updateOf(docs.chain) }] : [];
    // A card's ID names its author, so it is added here.
    const card = JSON.stringify(FINDINGS.cards[0]);
    const cards =
      kind === 'agent' ? [{ doc: 'main', update: updateOf([['cards', ownCardId(identity.did, card), card]], 2) }] : [];
    const fields = {
      v: 1,
      room: 'lab',
      by: identity.did,
      term: 0,
      seq: 0,
      time: 8.64e15,
      acts: [],
      blobs: [],
      charter,
    };
    const signed = sign('commit', { ...fields, updates: [{ doc: 'main', update }, ...cycle, ...cards] }, identity);
    tell({ type: 'beat', beat: sign('beat', beat(0, identity.did), identity) });
    tell({ type: 'commits', commits: [signed] });
    await world.advance(20);
    if (!isHandedOver) return;
    const prev = hashOf(signed.body);
    const log = logIdOf(fields, charter, prev);
    const consent = sign('consent', { by: a.did, log, seq: 0, handover: 1 }, world.machine('a').identity);
    const handover = { ...fields, charter: undefined, log, seq: 1, prev, handovers: 1, consent, updates: [] };
    tell({ type: 'commits', commits: [sign('commit', handover, identity)] });
    await world.advance(2_000);
  };
  await deliver(updateOf(docs[kind]));
  expect(scene.warnings).toEqual([]);
  if (isHandedOver) expect(await run(a.client.listChains())).toMatchObject([{ leader: a.did }]);
  await feed(scene, updates(docs[kind]), count, deliver);
  for (const { chain_id } of await run(a.client.listChains())) await run(a.client.getChain(chain_id));
  await a.stop();
  await a.restart();
  a.client.on('notice', ({ message }) => scene.warnings.push(message));
  await expectWell(scene);
}

const KINDS = ['chain', 'mission', 'agent'] as const;
const isRow = (row: unknown): row is Row =>
  Array.isArray(row) && typeof row[0] === 'string' && typeof row[1] === 'string' && !(row[2] === undefined);

test.each(KINDS)('a signed %s commit whose Yjs update is corrupt', (kind) =>
  feedLogs(kind, (rows) => damaged(updateOf(rows)), 25),
);

test.each(KINDS)('a signed %s commit whose records are absurd', (kind) =>
  feedLogs(kind, (rows) => warped(rows).map((odd) => updateOf(odd.filter(isRow))), 40),
);

test.each(['chain', 'mission'] as const)('a %s with absurd records that is handed to the node', (kind) =>
  feedLogs(kind, (rows) => warped(rows).map((odd) => updateOf(odd.filter(isRow))), 40, true),
);

test('invites', async () => {
  const { mallory } = await withMallory({ a: {} });
  const secrets = { origin: { founder: mallory.did, nonce: new Uint8Array(8) }, epoch: 0, secret: new Uint8Array(32) };
  const invite = encodeInvite({ key: privateRoomKey({ name: 'n', ...secrets }), addresses: ['a'] });
  const withChecksum = mangled({ name: 'n', addresses: ['a'], private: secrets })
    .map((bytes) => base32.baseEncode(bytes))
    .chain((payload) => fc.constantFrom(payload, payload.slice(0, -1), `${payload}7`))
    .map((payload) => `society:${payload}${hashOf(payload).slice(0, 8)}`);
  const isReadOrRefused = (text: string) => {
    try {
      decodeInvite(text);
    } catch (error) {
      expect(error).toBeInstanceOf(SocietyError);
    }
  };
  fc.assert(fc.property(fc.oneof(damagedText(invite), withChecksum), isReadOrRefused), runs(500));
});

test('exports', async () => {
  const { a, run, summon, ended } = await withMallory({ a: {} });
  a.client.work(agreeable);
  const id = await summon([task('t')]);
  await ended(id);
  const { text } = await run(a.client.exportLog(id));
  const { sha256: _, ...file } = JSON.parse(text);
  const withChecksum = warped(file).map((odd) =>
    JSON.stringify({ ...odd, sha256: hashOf(JSON.stringify(odd)) }, null, 1),
  );
  expect(verifyExport(text).ok).toBe(true);
  const givesVerdict = (input: string) => {
    const { ok, problems } = verifyExport(input);
    expect(ok).toBe(problems.length === 0);
  };
  fc.assert(fc.property(fc.oneof(damagedText(text), withChecksum), givesVerdict), runs(200));
});

test('findings', () => {
  expect(readFindings(JSON.stringify(FINDINGS))).toBeDefined();
  const inputs = fc.oneof(
    damagedText(JSON.stringify(FINDINGS)),
    warped(FINDINGS).map((odd) => JSON.stringify(odd)),
  );
  fc.assert(
    fc.property(inputs, (text) => void readFindings(text)),
    runs(500),
  );
});
