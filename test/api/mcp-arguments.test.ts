import { expect, test } from 'vitest';
import { tempFolder } from '../support/daemon.js';
import { startAssistant } from './mcp-client.js';

const OFFLINE = ['--listen', '/ip4/127.0.0.1/tcp/0', '--allow-approve'];

test.each(['1.x', '2.x'] as const)('arguments are taken as a %s client and its model send them', async (generation) => {
  const { client, call, attempt } = await startAssistant(generation, tempFolder(), [...OFFLINE, '--room', 'lab']);
  expect(JSON.stringify(await client.listTools())).toContain('"timeout_ms":{"type":"integer"}');
  const steps = [
    { step_id: 1, description: '10m', timeout_ms: '10m', max_retries: '1', edits: 'false', action: null },
    { step_id: 'check', description: 'Check', kind: 'Review', depends_on: '1', requirements: '{"capabilities": []}' },
  ];
  const chain = await call('summon', {
    goal: 'Fix #412',
    steps: JSON.stringify(steps),
    template: null,
    room: null,
    allow_self_review: 'true',
  });
  expect(chain).toMatchObject({
    goal: 'Fix #412',
    steps: [
      { step_id: '1', description: '10m', timeout_ms: 600_000, max_retries: 1 },
      { kind: 'review', depends_on: ['1'] },
    ],
  });
  expect(await call('list_chains', { room: 'lab', status: null })).toMatchObject([{ chain_id: chain.chain_id }]);

  expect(await attempt('get_pending_steps', { max: '1', waitMs: '10m' })).toMatchObject({
    value: [{ step_id: '1' }],
    notes: [expect.stringContaining('at most 45000 ms')],
  });
  const artifacts = [{ artifact_type: 'data', content: '{"a": 1}' }];
  await call('submit_step', { step_id: 1, memo: '[1, 2]', artifacts: JSON.stringify(artifacts), cost: '0.5' });
  expect(await call('get_pending_steps', { waitMs: '30000' })).toMatchObject([
    { inputs: [{ memo: '[1, 2]', artifacts }] },
  ]);
  await call('review_step', { step_id: 'check', decision: 'APPROVE', feedback: null, subjects: null });
  expect(await call('wait_for_chain', { chain_id: chain.chain_id, timeoutMs: '30s' })).toMatchObject({
    status: 'completed',
  });

  expect(
    await call('create_mission', {
      goal: 'Watch',
      cadence: { intervalMs: '6h', cron: null, timeZone: null },
      budget: '{"maxSteps": "9", "maxCost": null}',
      window: { recurrence: { type: 'Daily', daysOfWeek: null, startTime: '8am', endTime: '18:00' }, timeZone: 'UTC' },
    }),
  ).toMatchObject({
    cadence: { intervalMs: 21_600_000 },
    budget: { maxSteps: 9 },
    window: { recurrence: { type: 'daily', startTime: '08:00' } },
  });

  // A null is never the fault: with only nulls, each tool succeeds or asks for a field that it requires.
  const { tools } = await client.listTools();
  for (const { name, inputSchema } of tools) {
    const nulls = Object.fromEntries(Object.keys(inputSchema.properties ?? {}).map((field) => [field, null]));
    const { value, isError } = await attempt(name.replace('society_', ''), nulls);
    if (isError) expect(value.error.message, name).toMatch(/^\w+: is required/);
  }
  expect(JSON.stringify(tools)).not.toMatch(/"(min|max)(Items|Length|imum)"|"exclusiveM/);

  for (const [tool, input, fault] of [
    ['summon', { goal: 'g', steps: '[{"step_id": "a"' }, /^steps: line 1, column 17: not valid JSON/],
    ['summon', { goal: 'g', steps: '['.repeat(200_000) }, /^steps: .*nested more than 64 levels/],
    ['summon', { goal: JSON.parse(`${'['.repeat(500)}${']'.repeat(500)}`) }, /^goal: .*nested more than 64 levels/],
    ['summon', { goal: 'g', tempalte: null }, /unknown field "tempalte"/],
    ['add_card', { content: 'c', tags: Array.from({ length: 33 }, (_, at) => at) }, /limited to 32 tags/],
    ['get_pending_steps', { waitMs: 'soon' }, /^waitMs: "soon" is neither/],
    ['get_mission_report', { id: 'mission_0', cycle: '0', format: 'BibTeX' }, /^cycle: must be at least 1\.$/],
    ['read_more', { ref: 'r0', offset: '5' }, /^Nothing is kept/],
    ['create_mission', { goal: 'g', cadence: '{"cron": "0 9 * * *", "timeZone": "BST"}' }, /Europe\/London/],
  ] as const) {
    expect((await attempt(tool, input)).value.error.message).toMatch(fault);
  }
});
