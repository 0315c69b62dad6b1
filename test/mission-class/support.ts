import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MockLanguageModelV3 } from 'ai/test';
import { onTestFinished } from 'vitest';
import type { MissionStepInput } from '../../src/agents/mission/mission.js';
import type { HeldStep, WorkOutcome } from '../../src/index.js';

export const step = (step_id: string, more: Partial<MissionStepInput> = {}): MissionStepInput => ({
  step_id,
  description: `Do ${step_id}.`,
  retry_delay_ms: 0,
  ...more,
});

export const fail = (): never => {
  throw new Error('the tool broke');
};

export const hang = (_: HeldStep, { signal }: { signal: AbortSignal }): Promise<never> =>
  new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

/** An executor that does or approves whatever it is given, and remembers it. */
export function recorder() {
  const calls: HeldStep[] = [];
  const executor = (held: HeldStep): WorkOutcome => {
    calls.push(held);
    return held.kind === 'review' ? { decision: 'approve', feedback: 'sound' } : `did ${held.step_id}`;
  };
  return { calls, executor, ids: () => calls.map(({ step_id }) => step_id) };
}

export function latch() {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export function scratchFile(name = 'mission.json'): string {
  const folder = mkdtempSync(join(tmpdir(), 'mission-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, name);
}

/** Gives each answer in turn, and the last from then on. */
export function modelSaying(...answers: unknown[]) {
  const prompts: string[] = [];
  const model = new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => {
      const answer = answers[Math.min(prompts.length, answers.length - 1)];
      prompts.push(JSON.stringify(prompt));
      return {
        content: [{ type: 'text', text: typeof answer === 'string' ? answer : JSON.stringify(answer) }],
        finishReason: { unified: 'stop', raw: 'stop' },
        usage: {
          inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 1, text: 1, reasoning: 0 },
        },
        warnings: [],
      };
    },
  });
  return { model, prompts };
}
