/** `team_feature` with Claude Code and Codex, from the command that the README shows to the branch. */
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import type { Chain, Step } from '../../src/operations/shapes.js';
import { git, repositoryWith } from '../agents/support.js';
import { cli, isRunning, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { TOKENS } from '../support/model-server/dialect.js';
import { type ModelServer, startModelServer } from '../support/model-server/server.js';
import { buildFeature, GOAL, MEDIAN, MERGED_INDEX, PROJECT, stepOf } from './support/feature.js';
import { descendantsOf } from './support/processes.js';
import { newUser, SLOWLY } from './support/user.js';

const VENDORS = { anthropic: 'claude', responses: 'codex' };

const stepIn = ({ steps }: Chain, id: string) => steps.find(({ step_id }) => step_id === id) as Step;

/** Whose model was last asked about the step. */
const vendorOf = ({ turns }: ModelServer, step: string) =>
  VENDORS[turns.findLast((turn) => stepOf(turn) === step)?.api];

/** All that a person would notice about their checkout. */
function stateOf(repo: string) {
  const asked = [
    ['status', '--short', '--ignored', '--branch'],
    ['rev-parse', 'HEAD'],
    ['diff', 'HEAD'],
    ['stash', 'list'],
    ['worktree', 'list'],
  ];
  return asked.map((args) => git(repo, args));
}

function expectFinishedFeature(repo: string, chain: Chain, model: ModelServer): void {
  expect(chain.status).toBe('completed');
  const checkout = tempFolder();
  git(checkout, ['clone', '--branch', 'feature', repo, '.']);
  expect(execFileSync('npm', ['test'], { cwd: checkout, encoding: 'utf8' })).toMatch(/pass 3$/m);
  expect(readFileSync(join(checkout, 'index.js'), 'utf8')).toBe(MERGED_INDEX);
  expect(readFileSync(join(checkout, 'median.js'), 'utf8')).toBe(MEDIAN);
  const changed = git(repo, ['diff', '--name-only', 'HEAD', 'feature']).trim().split('\n');
  expect(changed).toEqual(['index.js', 'mean.js', 'mean.test.js', 'median.js', 'median.test.js']);

  const sentBack = chain.steps.flatMap(({ step_id, history }) =>
    history.filter(({ outcome }) => outcome === 'revision_requested').map(({ detail }) => [step_id, detail]),
  );
  expect(sentBack).toEqual([['build[1]/code', expect.stringContaining('median of three values')]]);
  expect(git(repo, ['show', '--remerge-diff', '--format=', 'feature'])).toContain('CONFLICT (content)');

  const format = '%(trailers:key=Society-Step,valueonly,separator=) by %an';
  const commits = git(repo, ['log', `--format=${format}`, 'HEAD..feature'])
    .trim()
    .split('\n');
  const authors = ['build[0]/code', 'build[1]/code', 'merge'].map(
    (step) => `${step} by ${vendorOf(model, step)} (society-node)`,
  );
  expect(new Set(commits)).toEqual(new Set(authors));

  const reviews = { 'build[0]/code': 'build[0]/review', 'build[1]/code': 'build[1]/review', merge: 'review_merge' };
  for (const [work, review] of Object.entries(reviews))
    expect([vendorOf(model, work), vendorOf(model, review)].sort()).toEqual(['claude', 'codex']);
}

test('one command leaves a tested branch, after a failed check and a conflict', async () => {
  const repo = repositoryWith(PROJECT);
  writeFileSync(join(repo, 'sum.js'), 'my own unfinished work\n');
  writeFileSync(join(repo, 'notes.txt'), 'and my notes\n');
  const before = stateOf(repo);
  const model = await startModelServer(buildFeature);

  const flags = '--template team_feature --agent claude --agent codex --repo app=. --branch feature --json'.split(' ');
  const args = ['run', GOAL, ...flags, '--command', 'test=npm test'];
  const { code, stdout, stderr } = await startCli(tempFolder(), args, newUser(model), repo).finished;
  expect(code, stderr).toBe(0);
  const chain: Chain = JSON.parse(stdout);

  expectFinishedFeature(repo, chain, model);
  expect(stateOf(repo)).toEqual(before);
  const parts = ['build[0]/code', 'build[1]/code'];
  expect(parts.map((step) => vendorOf(model, step)).sort()).toEqual(['claude', 'codex']);
  const firstAttempts = parts.map((step) => stepIn(chain, step).history[0]);
  const lastStart = Math.max(...firstAttempts.map((attempt) => attempt.started_at));
  for (const { ended_at } of firstAttempts) expect(ended_at).toBeGreaterThan(lastStart);
  expect(chain.spent.tokens).toBe(model.turns.length * TOKENS.total);
});

test('two daemons with separate clones finish it, though one is killed in the middle of a step', async () => {
  const adaRepo = repositoryWith({ 'package.json': PROJECT['package.json'] });
  const benRepo = tempFolder();
  git(benRepo, ['clone', adaRepo, '.']);
  git(benRepo, ['remote', 'remove', 'origin']);
  // Ben's clone lacks the commit from which the work starts.
  for (const [name, text] of Object.entries(PROJECT)) writeFileSync(join(adaRepo, name), text);
  git(adaRepo, ['add', '--all']);
  git(adaRepo, ['commit', '--message', 'Add sum']);
  const before = [adaRepo, benRepo].map(stateOf);

  let interrupted: string | undefined;
  const model = await startModelServer((turn) => {
    const isMidEdit = turn.api === 'responses' && stepOf(turn)?.endsWith('/code') && turn.results.length === 1;
    if (!isMidEdit || interrupted) return buildFeature(turn);
    interrupted = stepOf(turn);
    return new Promise(() => {});
  });
  const member = (agent: string, repo: string, more: string[] = []) => {
    const [home, user] = [tempFolder(), newUser(model)];
    const flags = ['--name', agent, '--agent', agent, '--repo', `app=${repo}`, '--command', 'test=npm test', ...more];
    return () => startDaemon(flags, home, user);
  };
  const startBen = member('codex', benRepo);
  const [ada, ben] = await Promise.all([member('claude', adaRepo)(), startBen()]);
  const societyNode = async (home: string, ...args: string[]) => {
    const { code, stdout, stderr } = await cli(home, ...args);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  await societyNode(ben.home, 'room', 'join', await societyNode(ada.home, 'room', 'create', 'stats'));
  await ada.client.waitForPeers(1);

  const finished = societyNode(ada.home, 'summon', GOAL, '--template', 'team_feature', '--wait', '--json');
  await Promise.race([finished, vi.waitUntil(() => interrupted, SLOWLY)]);
  const bensProcesses = descendantsOf(ben.pid);
  expect(bensProcesses).not.toEqual([]);
  await ben.stop('SIGKILL');
  await expect.poll(() => bensProcesses.filter(({ pid }) => isRunning(pid)), SLOWLY).toEqual([]);
  const benAgain = await startBen();
  const chain: Chain = JSON.parse(await finished);
  expect(stepIn(chain, interrupted as string).history[0]).toMatchObject({ agent: ben.did, outcome: 'lost' });

  await benAgain.client.waitForChain(chain.chain_id);
  for (const { home } of [ada, ben])
    await societyNode(home, 'chain', 'checkout', chain.chain_id, '--branch', 'feature');
  expectFinishedFeature(adaRepo, chain, model);
  expect(git(benRepo, ['rev-parse', 'feature'])).toBe(git(adaRepo, ['rev-parse', 'feature']));
  expect([adaRepo, benRepo].map(stateOf)).toEqual(before);
  expect(await societyNode(ben.home, 'verify', chain.chain_id)).toContain('Verified');
});
