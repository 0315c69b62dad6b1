/** `team_feature` with a shell script for an agent. `npm run test:agents` runs it with real ones. */
import { expect, test } from 'vitest';
import { git, repositoryWith } from '../agents/support.js';
import { cli, tempFolder } from '../support/daemon.js';
import { lab } from '../support/sim.js';

/** Each part passes alone and they merge cleanly, but together they are over the limit until the merge raises it. */
const PROJECT = {
  limit: '1\n',
  'test.sh': '[ $(ls *.part | wc -l) -le $(cat limit) ] || { echo Too many parts.; exit 1; }\n',
};

const AGENT = `
prompt=$(cat)
case $prompt in
  *'Your step: "split"'*) echo '[{"title": "Add a", "task": "a"}, {"title": "Add b", "task": "b"}]' ;;
  *'Your step: "build[0]/code"'*) echo a > a.part; echo Added. ;;
  *'Your step: "build[1]/code"'*) echo b > b.part; echo Added. ;;
  *'Your step: "merge"'*'Too many parts.'*) echo 2 > limit; echo Raised the limit. ;;
  *'Your step: "merge"'*) echo Nothing to mend. ;;
  *) echo '{"decision": "approve"}' ;;
esac`;

const RUN = ['run', 'Add a and b', '--template', 'team_feature', '--exec', AGENT, '--agents', '2'];
const TEST = ['--command', 'test=sh test.sh'];

test('two agents finish it, and a merge that fails the tests goes back to be mended', async () => {
  const repo = repositoryWith(PROJECT);
  const { code, stdout, stderr } = await cli(
    tempFolder(),
    ...RUN,
    ...TEST,
    '--repo',
    `app=${repo}`,
    '--branch',
    'feature',
    '--json',
  );
  expect(code, stderr).toBe(0);
  expect(stderr).not.toContain('warning');
  expect(JSON.parse(stdout).steps.find(({ step_id }) => step_id === 'merge').history).toMatchObject([
    { outcome: 'revision_requested', detail: expect.stringContaining('Too many parts.') },
    { outcome: 'accepted' },
  ]);
  expect(git(repo, ['diff', '--name-only', 'HEAD', 'feature'])).toBe('a.part\nb.part\nlimit\n');
});

test('a run with no repository or no test command is refused before any agent starts', async () => {
  const [noRepo, noTest] = await Promise.all([
    cli(tempFolder(), ...RUN, ...TEST),
    cli(tempFolder(), ...RUN, '--repo', `app=${repositoryWith(PROJECT)}`),
  ]);
  expect(noRepo).toMatchObject({ code: 2, stderr: expect.stringMatching(/^error: .*--repo NAME=PATH/) });
  expect(noTest).toMatchObject({ code: 2, stderr: expect.stringMatching(/^error: .*--command .?test=/) });
});

test('a node with no repository refuses it, in a chain, in a group and in a mission', async () => {
  const { a, summon, world } = await lab({ a: {} });
  const refusal = { code: 'invalid_input', message: expect.stringContaining('team_feature works in a git repository') };
  await expect(summon(undefined, { template: 'team_feature' })).rejects.toMatchObject(refusal);
  await expect(summon([{ step_id: 'feature', uses: 'team_feature' }])).rejects.toMatchObject(refusal);
  await expect(world.run(a.client.createMission({ goal: 'Add a', template: 'team_feature' }))).rejects.toMatchObject(
    refusal,
  );
  const { id } = await world.run(a.client.createMission({ goal: 'Add a', cadence: 'manual' }));
  await expect(world.run(a.client.updateMission(id, { template: 'team_feature' }))).rejects.toMatchObject(refusal);
});
