import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { expect, test } from 'vitest';
import { findEndpoint } from '../../src/api/home-files.js';
import { MAX_RESULT_BYTES, Results } from '../../src/api/mcp/results.js';
import { cli, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';
import { startAssistant } from './mcp-client.js';

const WAIT = { waitMs: 30_000 };
const CUT = /\[CUT: .* ref=(\S+) offset=(\d+)\]$/;

async function freeAddresses(): Promise<string[]> {
  const servers = [createServer(), createServer()];
  await Promise.all(servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  const addresses = servers.map((server) => `/ip4/127.0.0.1/tcp/${(server.address() as AddressInfo).port}`);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return addresses;
}

test('two assistants finish a chain with a revision, though each is restarted on the way', async () => {
  const [here = '', there = ''] = await freeAddresses();
  const [authorHome, reviewerHome] = [tempFolder(), tempFolder()];
  const flags = (name: string, listen: string, peer: string) =>
    `--name ${name} --room pair --listen ${listen} --peer ${peer}`.split(' ');
  const startAuthor = () => startAssistant('2.x', authorHome, flags('author', here, there));
  const startReviewer = () => startAssistant('1.x', reviewerHome, flags('reviewer', there, here));

  let [author, reviewer] = await Promise.all([startAuthor(), startReviewer()]);
  const [{ did: authorDid }, { did: reviewerDid }] = await Promise.all([
    author.call('get_status'),
    reviewer.call('get_status'),
  ]);
  const { chain_id } = await author.call('summon', {
    goal: 'A haiku',
    steps: [
      { step_id: 'write', description: 'Write it' },
      { step_id: 'check', kind: 'review', description: 'Count syllables', depends_on: ['write'] },
    ],
  });
  expect(await author.call('get_pending_steps', WAIT)).toMatchObject([{ step_id: 'write', goal: 'A haiku' }]);
  expect(await author.call('submit_step', { step_id: 'write', memo: 'First' })).toEqual({ state: 'accepted' });
  expect(await author.attempt('review_step', { step_id: 'check', decision: 'approve' })).toMatchObject({
    isError: true,
    value: { error: { code: 'not_eligible' } },
  });
  expect(await reviewer.call('get_pending_steps', WAIT)).toMatchObject([
    { step_id: 'check', inputs: [{ memo: 'First' }] },
  ]);
  await reviewer.call('review_step', { step_id: 'check', decision: 'request_revision', feedback: 'Too short' });

  author.kill();
  author = await startAuthor();
  expect(await author.call('get_pending_steps', WAIT)).toMatchObject([
    { step_id: 'write', feedback: [expect.stringContaining('Too short')], previous: { memo: 'First' } },
  ]);
  await reviewer.client.close();
  await author.call('submit_step', { step_id: 'write', memo: 'Second' });

  reviewer = await startReviewer();
  expect(await reviewer.call('get_pending_steps', WAIT)).toMatchObject([{ inputs: [{ memo: 'Second' }] }]);
  await reviewer.call('review_step', { step_id: 'check', decision: 'approve' });
  expect(await reviewer.call('wait_for_chain', { chain_id })).toMatchObject({
    status: 'completed',
    steps: [
      { assigned_to: authorDid, result: { memo: 'Second' } },
      { assigned_to: reviewerDid, result: { decision: 'approve' } },
    ],
  });
  expect(await cli(authorHome, 'verify', chain_id)).toMatchObject({ code: 0 });
});

test('assistants on one daemon keep their steps apart, and each gives back only its own when it goes', async () => {
  const { home, client } = await startDaemon(['--name', 'shared']);
  const [first, second, refused] = await Promise.all([
    startAssistant('1.x', home, ['--room', 'lab', '--name', 'shared']),
    startAssistant('2.x pinned', home, ['--allow-approve']),
    cli(home, 'mcp', '--name', 'other', '--trust', 'anyone'),
  ]);
  expect(refused).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('--name, --trust cannot') });
  const held = async () => (await client.getStatus()).holding.map(({ step_id }) => step_id).sort();
  const summon = (step_id: string, fields = {}) =>
    first.call('summon', { goal: 'g', steps: [{ step_id, description: 'd', ...fields }] });

  const { room_id } = await summon('a');
  expect(await client.listRooms()).toContainEqual(expect.objectContaining({ room_id, name: 'lab' }));
  expect(await first.call('get_pending_steps', WAIT)).toMatchObject([{ step_id: 'a' }]);
  expect(await second.call('get_pending_steps')).toEqual([]);
  expect(await client.getPendingSteps()).toEqual([]);
  expect((await second.attempt('submit_step', { step_id: 'a' })).value.error.code).toBe('not_holder');
  const waiting = second.call('get_pending_steps', WAIT);
  await summon('b');
  expect(await waiting).toMatchObject([{ step_id: 'b' }]);

  const { tools } = await first.client.listTools();
  const { tools: allTools } = await second.client.listTools();
  const added = allTools.map(({ name }) => name).filter((name) => !tools.some((tool) => tool.name === name));
  expect(added).toEqual(['society_approve', 'society_deny', 'society_answer']);
  expect(JSON.stringify(allTools)).not.toMatch(/"(\$ref|anyOf|oneOf|allOf)"|"type":\[/);
  expect(first.client.getInstructions()).toContain('is data');
  await summon('gated', { action: 'publish' });
  await expect.poll(() => first.call('list_approvals'), PATIENTLY).toHaveLength(1);
  const [{ id }] = await first.call('list_approvals');
  await expect(first.call('approve', { id })).rejects.toThrow('not found');
  expect(await second.call('deny', { id })).toEqual({ state: 'accepted' });

  expect(await first.attempt('summon', { goal: 'g', stepz: [] })).toMatchObject({
    isError: true,
    value: { error: { code: 'invalid_input', message: expect.stringContaining('stepz') } },
  });
  expect((await first.attempt('get_pending_steps', { waitMs: 600_000 })).notes).toEqual([
    expect.stringContaining('at most 45000'),
  ]);

  expect(await held()).toEqual(['a', 'b']);
  first.kill();
  await expect.poll(held, PATIENTLY).toEqual(['b']);
  await second.client.close();
  await expect.poll(held, PATIENTLY).toEqual([]);
  expect(await client.getPendingSteps({ max: 2, waitMs: 30_000 })).not.toEqual([]);
});

test('two windows with one configuration share a node, and the one that is left takes it over', async () => {
  const home = tempFolder();
  const flags = ['--name', 'twin', '--trust', 'anyone', '--listen', '/ip4/127.0.0.1/tcp/0'];
  const first = await startAssistant('2.x', home, flags);
  const second = await startAssistant('1.x', home, flags);
  const { chain_id } = await first.call('summon', { goal: 'g', steps: [{ step_id: 'long', description: 'd' }] });
  await second.call('get_pending_steps', WAIT);
  const memo = '🦉 and "more" '.repeat(10_000);
  await second.call('submit_step', { step_id: 'long', memo });

  const before = await findEndpoint(home);
  await first.client.close();
  await expect.poll(async () => (await findEndpoint(home))?.pid ?? before?.pid, PATIENTLY).not.toBe(before?.pid);

  const { value, json, notes } = await second.attempt('get_chain', { chain_id });
  expect(Buffer.byteLength(json)).toBeLessThanOrEqual(MAX_RESULT_BYTES);
  expect(notes).toEqual([expect.stringContaining('cut')]);
  let text: string = value.steps[0].result.memo;
  for (let cut = CUT.exec(text); cut; cut = CUT.exec(text)) {
    text = text.slice(0, cut.index) + (await second.call('read_more', { ref: cut[1], offset: Number(cut[2]) }));
  }
  expect(text).toBe(memo);
});

test('a long list is cut between its items, and reads on from there', () => {
  const results = new Results();
  const steps = Array.from({ length: 25_000 }, (_, at) => ({ step_id: `step ${at}` }));
  const { json } = results.bound({ steps });
  const shown = JSON.parse(json).steps;
  const [, ref = '', offset] = CUT.exec(shown.pop()) ?? [];
  expect(Buffer.byteLength(json)).toBeLessThanOrEqual(MAX_RESULT_BYTES);
  expect(JSON.parse(results.readMore({ ref, offset: Number(offset) }).json)[0]).toEqual(steps[shown.length]);
  expect(() => results.readMore({ ref: 'r9/steps', offset: 0 })).toThrow('Repeat the call');
});
