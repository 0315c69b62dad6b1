import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { vi } from 'vitest';
import type { HeldStep, StepResult, WorkContext, WorkHandler } from '../../src/index.js';
import { folderWith } from '../agents/support.js';

export const SCRIPTED = fileURLToPath(new URL('./scripted-agent.js', import.meta.url));

/** A step's description, from the moves of each of its attempts. */
export const script = (...turns: object[][]): string => JSON.stringify(turns);

/** Sets, and returns, the variables of a new user for whom the scripted agent stands in for two of the presets. */
export function newUser(files: Record<string, string> = {}) {
  const HOME = folderWith(files);
  mkdirSync(join(HOME, 'bin'));
  for (const name of ['claude-agent-acp', 'codex-acp']) symlinkSync(SCRIPTED, join(HOME, 'bin', name));
  const env = { HOME, PATH: [join(HOME, 'bin'), process.env.PATH].join(delimiter) };
  for (const name of ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'XDG_CONFIG_HOME']) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  return env;
}

/** The prompts of each conversation that the scripted agent has had. */
export function conversationsOf({ HOME }: { HOME: string }): string[][] {
  const folder = join(HOME, '.claude');
  return readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')).prompts);
}

const STEP: HeldStep = {
  ...{ chain_id: 'chain', room_id: 'room', leader: 'leader', idempotency_key: 'abc', timeout_ms: 60_000 },
  ...{ step_id: 'work', kind: 'task', goal: 'A goal', description: '', attempt: 1, inputs: [], feedback: [] },
};

/** Runs a handler on one attempt, as a node would. */
export async function attempt(handler: WorkHandler, step: Partial<HeldStep>, given: Partial<WorkContext> = {}) {
  let log = '';
  const context: WorkContext = {
    signal: new AbortController().signal,
    log: (text) => {
      log += text;
    },
    ask: () => Promise.reject(new Error('No question was expected.')),
    requestApproval: () => Promise.reject(new Error('No approval was expected.')),
    ...given,
  };
  const outcome = await handler({ ...STEP, ...step }, context);
  return { ...((typeof outcome === 'string' ? { memo: outcome } : outcome) as StepResult), log };
}
