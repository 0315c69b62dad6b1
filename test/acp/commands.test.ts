import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { agentsFor, type Staffing } from '../../src/cli/run/staffing.js';
import { cli, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';
import { review, task } from '../support/sim.js';
import { conversationsOf, newUser, SCRIPTED, script } from './support.js';

afterEach(() => vi.unstubAllEnvs());

test('a daemon plans with its agent, asks for it, and continues its conversation after a restart', async () => {
  const [user, home] = [newUser(), tempFolder()];
  writeFileSync(join(home, 'config.yaml'), JSON.stringify({ acp: SCRIPTED, cwd: tempFolder() }));
  const first = await startDaemon([], home);
  const planned = await first.client.waitForChain((await first.client.summon({ goal: 'Plan it' })).chain_id);
  expect(planned.steps).toMatchObject([{ step_id: 'planned', result: { memo: 'As planned' } }]);

  const description = script(
    [{ say: '{"status": "needs_input", "question": "Postgres or SQLite?"}' }],
    [{ permit: { kind: 'fetch' } }, { shell: 'echo kept > "$SOCIETY_OUTPUT_DIR/a.txt"' }],
  );
  const { chain_id } = await first.client.summon({ goal: 'Store it', steps: [task('work', [], { description })] });
  await expect.poll(() => first.client.listQuestions(), PATIENTLY).toHaveLength(1);
  await first.stop();

  const { client } = await startDaemon([], home);
  for (const [asked, answer] of [
    ['Postgres', 'SQLite, please'],
    ['permission (fetch)', 'allow'],
  ] as const) {
    const isAsked = [{ question: expect.stringContaining(asked) }];
    await expect.poll(() => client.listQuestions(), PATIENTLY).toMatchObject(isAsked);
    for (const { id } of await client.listQuestions()) await client.answer(id, answer);
  }
  const [step] = (await client.waitForChain(chain_id)).steps;
  expect(step?.result).toMatchObject({ memo: 'allow_once', artifacts: [{ name: 'a.txt' }] });
  expect(conversationsOf(user)).toContainEqual([expect.any(String), expect.stringContaining('SQLite, please')]);
});

test('run gives the work to one preset and its review to the other', async () => {
  const [, folder] = [newUser(), tempFolder()];
  const steps = [
    task('work', [], {
      description: script([{ shell: 'echo "by $INITIAL_AGENT_MODE"' }]),
      requirements: { capabilities: ['agent:codex'] },
    }),
    review('check', ['work'], { description: script([{ say: '{"decision": "approve"}' }]) }),
  ];
  writeFileSync(join(folder, 'plan.json'), JSON.stringify({ goal: 'Two vendors', steps }));
  const { code, stdout, stderr } = await cli(
    tempFolder(),
    'run',
    join(folder, 'plan.json'),
    '--agent=claude',
    '--agent=codex',
    `--cwd=${folder}`,
  );
  expect([code, stderr]).toEqual([0, expect.stringContaining('Starting 2 agents')]);
  expect(stdout + stderr).toMatch(/work.*codex.*check.*claude/s);
});

test('run starts a daemon for each preset, and more if the reviews need them', () => {
  newUser();
  const names = (steps: ReturnType<typeof task>[], more: Partial<Staffing>) =>
    agentsFor({ goal: 'A goal', steps }, { concurrency: 1, sandbox: false, ...more }, '.', '.').map(({ args }) =>
      args?.at(-1)?.replace('--name=', ''),
    );
  const twice = [task('a'), review('b', ['a']), review('c', ['a'])];
  expect(names([task('a')], { agent: ['codex'] })).toEqual(['codex']);
  expect(names(twice.slice(0, 2), { agent: ['codex'] })).toEqual(['codex', 'codex-2']);
  expect(names(twice, { agent: ['claude', 'codex'] })).toEqual(['claude', 'codex', 'claude-2']);
  expect(() => names(twice, { agent: ['claude', 'codex'], agents: 1 })).toThrow(/too few/);
  const forGemini = [task('a', [], { requirements: { capabilities: ['agent:gemini'] } })];
  expect(() => names(forGemini, { agent: ['claude'] })).toThrow(/Add --agent gemini/);
});

test.each([
  ['--agent=cluade', /Did you mean "claude"/],
  ['--agent=claude --agent=codex', /A daemon has one agent/],
  ['--agent=claude --exec=cat', /cannot be used with/],
  ['--acp=cat --writable=.', /--writable applies to --agent or --command/],
])('start refuses %s', async (args, why) => {
  expect(await cli(tempFolder(), 'start', ...args.split(' '))).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(why),
  });
});
