import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Mission } from '../../src/index.js';
import { runScript } from '../support/script.js';
import { fail, recorder, scratchFile, step } from './support.js';

const goal = 'Ship it';

test('saved mid-run and killed, it runs only the unfinished steps in a new process, and opens nothing', async () => {
  const path = scratchFile();
  const steps = [step('draft'), step('check', { kind: 'review' }), step('post'), step('tell')];
  const killed = runScript(`
    import { Mission } from 'society-node';
    await new Mission({
      goal: 'Ship it',
      steps: ${JSON.stringify(steps)},
      hooks: { onStepDone: (_, mission) => mission.save(${JSON.stringify(path)}) },
      executor({ step_id, kind }, { session }) {
        if (step_id === 'post') process.kill(process.pid, 'SIGKILL');
        session[step_id] = 'first process';
        return kind === 'review' ? { decision: 'approve' } : 'the text';
      },
    }).run();`);
  await expect(killed).rejects.toMatchObject({ signal: 'SIGKILL' });

  const output = await runScript(`
    import { register } from 'node:module';
    const refuse = 'export const resolve = (name, context, next) => /libp2p/.test(name) ? Promise.reject(new Error(name)) : next(name, context)';
    register('data:text/javascript,' + encodeURIComponent(refuse));
    const { Mission } = await import('./src/index.ts');
    const loadedYjs = Object.keys(globalThis).some((key) => key.includes('YJS'));
    const ran = [];
    const mission = await Mission.resume(${JSON.stringify(path)}, {
      executor: ({ step_id, inputs }) => String(ran.push({ step_id, inputs })),
    });
    const before = mission.stepSummary();
    await mission.run();
    const handles = process.getActiveResourcesInfo().filter((kind) => /TCP|UDP|Timeout/.test(kind));
    console.log(JSON.stringify({ loadedYjs, before, ran, handles, status: mission.status, session: mission.session }));`);
  expect(JSON.parse(output)).toMatchObject({
    loadedYjs: false,
    handles: [],
    before: { draft: 'done', check: 'done', post: 'pending', tell: 'pending' },
    ran: [
      { step_id: 'post', inputs: [{ step_id: 'check', decision: 'approve', subjects: [{ memo: 'the text' }] }] },
      { step_id: 'tell', inputs: [{ step_id: 'post' }] },
    ],
    status: 'succeeded',
    session: { draft: 'first process', check: 'first process' },
  });
});

test('a resumed step gets the very inputs that it had, large artifacts included', async () => {
  const path = scratchFile('not/yet/there.json');
  const artifacts = [{ artifact_type: 'data', content: 'x'.repeat(100_000) }];
  const first = recorder();
  const steps = [
    step('a', { executor: () => ({ memo: 'big', artifacts, frontier: ['more'] }) }),
    step('b', { executor: () => ({ memo: 'small', cost: 1 }) }),
    step('c', { depends_on: ['a', 'b'], executor: (held) => mission.save(path).then(() => first.executor(held)) }),
  ];
  const mission: Mission = new Mission({ goal, steps, stallPolicy: { onMaxRetries: 'skip' } });
  await mission.run();

  const second = recorder();
  const again = await Mission.resume(path, { executors: { c: second.executor } });
  expect([again.id, again.status, again.stallPolicy.onMaxRetries]).toEqual([mission.id, 'pending', 'skip']);
  await again.run();
  expect(second.calls.map(({ inputs }) => inputs)).toEqual([first.calls[0]?.inputs]);
  expect(second.calls[0]?.inputs[0]?.artifacts).toMatchObject(artifacts);
  expect([readdirSync(dirname(path)), statSync(path).mode & 0o777]).toEqual([['there.json'], 0o600]);
});

test('work that only awaits its review is not redone, and needs a new approval only if it is sent back', async () => {
  const path = scratchFile();
  const { executor, ids } = recorder();
  const approve = vi.fn(() => true);
  const steps = [step('post', { action: 'publish' }), step('check', { kind: 'review', executor: fail })];
  await (await new Mission({ goal, steps, executor, approve }).run()).save(path);

  const again = await (await Mission.resume(path, { executor })).run();
  expect([again.status, ids(), again.steps[0]?.attempts]).toEqual(['succeeded', ['post', 'check'], 1]);
  const sendBack = () => ({ decision: 'request_revision' }) as const;
  const revised = await (await Mission.resume(path, { executor, executors: { check: sendBack } })).run();
  expect([revised.reason, ids()]).toEqual([expect.stringMatching(/"post" needs approval/), ['post', 'check']]);
});

test('saved work that edits files reaches its review even if it has no diff', async () => {
  const path = scratchFile();
  const { executor, ids } = recorder();
  const steps = [step('fix'), step('check', { kind: 'review', executor: fail })];
  await (await new Mission({ goal, steps, executor }).run()).save(path);
  const saved = JSON.parse(readFileSync(path, 'utf8'));
  saved.mission.steps[0].spec.edits = true;
  writeFileSync(path, JSON.stringify(saved));

  const again = await (await Mission.resume(path, { executor })).run();
  expect([again.status, ids(), again.steps[0]?.result?.memo]).toEqual(['succeeded', ['fix', 'check'], 'did fix']);
});

test('an instance resumes with its own executors, from a file with a BOM and CRLF', async () => {
  const path = scratchFile();
  const steps = [step('a', { executor: () => 'ok' }), step('__proto__', { executor: fail })];
  const stalled = await new Mission({ goal, steps, session: { n: 1 } }).run();
  await stalled.save(path);
  writeFileSync(path, `\ufeff${readFileSync(path, 'utf8').replaceAll('\n', '\r\n')}`);

  const { executor, ids } = recorder();
  const mission = new Mission({ goal: 'Another', steps: [step('__proto__', { executor })] });
  await mission.resume(path);
  expect([mission.goal, mission.status, mission.session]).toEqual([goal, 'stalled', { n: 1 }]);
  expect(mission.auditLog.slice(0, -1)).toEqual(stalled.auditLog);
  expect([(await mission.run()).status, ids()]).toEqual(['succeeded', ['__proto__']]);
});

test('a save that cannot be made leaves the last one, and of saves that overlap the last stands', async () => {
  const path = scratchFile();
  const mission = new Mission({ goal });
  await Promise.all([1, 2, 3].map((n) => Object.assign(mission.session, { n }) && mission.save(path)));
  await expect(mission.save(dirname(path))).rejects.toMatchObject({ code: 'storage_failed' });
  mission.session.cache = { seen: new Set() };
  await expect(mission.save(path)).rejects.toThrow(/session.cache.seen: it is not JSON data/);
  expect((await Mission.resume(path)).session).toEqual({ n: 3 });
});

test.each([
  ['cut short', (text: string) => text.slice(0, 100), 'invalid_input', /is damaged/],
  ['empty', () => '', 'invalid_input', /is damaged/],
  ['foreign', () => '{"name": "x"}', 'invalid_input', /not a saved mission/],
  ['newer', (text: string) => text.replace('"version": 1', '"version": 2'), 'unsupported_format', /Upgrade/],
  ['misshapen', (text: string) => text.replace('"pending"', '"fine"'), 'invalid_input', /mission.status/],
  ['inconsistent', (text: string) => text.replace('"step_id": "a"', '"step_id": "z"'), 'invalid_input', /unknown step/],
])('a file that is %s gives one clear error', async (_, spoil, code, message) => {
  const path = scratchFile();
  await expect(Mission.resume(path)).rejects.toMatchObject({ code: 'not_found' });
  await new Mission({ goal, steps: [step('a'), step('b')] }).save(path);
  writeFileSync(path, spoil(readFileSync(path, 'utf8')));
  await expect(Mission.resume(path)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});
