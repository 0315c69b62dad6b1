import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type ChainSpec, createNode, type NodeOptions, type SocietyClient, type WorkHandler } from '../../src/index.js';
import { tempFolder } from '../support/daemon.js';

const ENV = { ...process.env, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
const OPERATOR = ['-c', 'user.name=Operator', '-c', 'user.email=operator@example.org'];

export const git = (cwd: string | undefined, ...args: string[]): string => gitWith('', cwd, ...args);
export const gitWith = (input: string | Buffer, cwd: string | undefined, ...args: string[]): string =>
  execFileSync('git', [...OPERATOR, ...args], { cwd: at(cwd), env: ENV, input, stdio: 'pipe' })
    .toString()
    .trim();

/** A handler's `cwd` is optional, and a test must never fall back on this project's own repository. */
export function at(cwd: string | undefined, path = ''): string {
  if (cwd === undefined) throw new Error('There is no worktree.');
  return join(cwd, path);
}

export function write(cwd: string | undefined, files: Record<string, string | Buffer>): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(at(cwd, path)), { recursive: true });
    writeFileSync(at(cwd, path), content);
  }
  return 'Written.';
}

export const read = (cwd: string | undefined, path: string): string => readFileSync(at(cwd, path), 'utf8');
export const namesIn = (cwd: string | undefined): string[] =>
  readdirSync(at(cwd))
    .filter((name) => name[0] !== '.')
    .sort();
export const leftIn = (home: string): string[] =>
  existsSync(join(home, 'steps')) ? readdirSync(join(home, 'steps')) : [];

export function commit(repo: string | undefined, files: Record<string, string>, message = 'Change'): string {
  write(repo, files);
  git(repo, 'add', '--all');
  git(repo, 'commit', '--quiet', '-m', message);
  return git(repo, 'rev-parse', 'HEAD');
}

/** It has no `user.name`. With `null`, it has no commit either. */
export function repository(files: Record<string, string> | null = { 'app.txt': 'one\n' }): string {
  const repo = tempFolder();
  git(repo, 'init', '--quiet', '--initial-branch=main');
  if (files) commit(repo, files, 'Start');
  return repo;
}

export function cloneOf(repo: string, ...flags: string[]): string {
  const clone = tempFolder();
  git(clone, 'clone', '--quiet', ...flags, `file://${repo}`, '.');
  git(clone, 'remote', 'remove', 'origin');
  return clone;
}

export async function nodeWith(repo: string | undefined, options: NodeOptions = {}): Promise<SocietyClient> {
  const node = await createNode({ ...(repo && { repos: { app: repo } }), ...options });
  onTestFinished(() => node.close());
  return node;
}

export async function joined(founder: SocietyClient, repo: string | undefined, options: NodeOptions = {}) {
  const node = await nodeWith(repo, { rooms: [(await founder.getInvite()).invite], ...options });
  await Promise.all([founder.waitForPeers(1), node.waitForPeers(1)]);
  return node;
}

type Steps = NonNullable<ChainSpec['steps']>;

export const step = (step_id: string, depends_on: string[] = [], more: Partial<Steps[number]> = {}) => ({
  step_id,
  description: `Do ${step_id}.`,
  depends_on,
  retry_delay_ms: 0,
  ...more,
});
export const edit = (step_id: string, depends_on: string[] = [], more: Partial<Steps[number]> = {}) =>
  step(step_id, depends_on, { edits: true, ...more });

export async function finish(node: SocietyClient, steps: Steps, more: Partial<ChainSpec> = {}) {
  const spec = { goal: 'Improve the app', workspace: { repo: 'app' }, allow_self_review: true, steps, ...more };
  const { chain_id, warnings } = await node.summon(spec);
  const chain = await node.waitForChain(chain_id, { timeoutMs: 60_000 });
  const stepOf = (id: string) => chain.steps.find(({ step_id }) => step_id === id);
  const faultsOf = (id: string) =>
    stepOf(id)?.history.flatMap(({ outcome, detail }) => (outcome === 'failed' ? detail : []));
  return { ...chain, warnings, stepOf, faultsOf };
}

/** One node, whose handler does every step. */
export async function alone(repo: string, steps: Steps, handler: WorkHandler, options: NodeOptions = {}) {
  const node = await nodeWith(repo, options);
  node.work(handler, { concurrency: 2 });
  return { node, ...(await finish(node, steps)) };
}
