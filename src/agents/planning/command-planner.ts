/** The operator's command as a planner. */
import { randomUUID } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, SocietyError } from '../../errors.js';
import type { Planner } from '../../node/planner.js';
import { usageShape } from '../../protocol/intents.js';
import type { Spending } from '../../rules/mission/records.js';
import { plus } from '../../rules/mission/spending.js';
import { objectsIn } from '../json-in-prose.js';
import { commandRunner } from '../launcher.js';
import { COMMAND_PROMPT_CHARS } from '../prompt.js';
import { DoesNotPlan, plannerOf, type Query } from './planner.js';
import { holdsPlan } from './read-plan.js';
import { staffOf } from './staffing.js';

const TIMEOUT_MS = 600_000;

export interface CommandPlannerOptions {
  command: string;
  cwd?: string;
  stepsFolder: string;
  /** For one run of the command. */
  timeoutMs?: number;
  /** Hears why a goal was left unplanned. */
  onNoPlan?(why: string): void;
}

/** It has the fields that scripts read from a step, so that one that knows nothing of planning does not trip on it. */
function stepFileOf({ kind, request, feedback }: Query): object {
  return {
    ...request,
    kind,
    step_id: kind,
    description: kind === 'plan' ? 'Plan the goal.' : 'Judge the goal, and plan the next cycle.',
    agents: staffOf(request).map((capabilities) => ({ capabilities })),
    attempt: feedback.length + 1,
    inputs: [],
    feedback,
  };
}

export function commandPlanner(options: CommandPlannerOptions): Planner {
  const { command, cwd, stepsFolder, timeoutMs = TIMEOUT_MS, onNoPlan } = options;
  const runCommand = commandRunner();

  async function run(query: Query, outer: AbortSignal): Promise<string> {
    const stepFile = resolve(stepsFolder, `${randomUUID()}.json`);
    const overdue = new AbortController();
    const late = new SocietyError('timeout', `The command gave no plan within ${timeoutMs} ms.`);
    const timer = setTimeout(() => overdue.abort(late), timeoutMs);
    const signal = AbortSignal.any([outer, overdue.signal]);
    try {
      await mkdir(stepsFolder, { recursive: true, mode: 0o700 });
      await writeFile(stepFile, JSON.stringify(stepFileOf(query)), { mode: 0o600 });
      return await runCommand(command, { cwd, env: { SOCIETY_STEP_FILE: stepFile }, input: query.prompt, signal });
    } catch (error) {
      signal.throwIfAborted();
      throw new SocietyError('unavailable', `Planning failed. ${messageOf(error)}`);
    } finally {
      clearTimeout(timer);
      await rm(stepFile, { force: true });
    }
  }

  function giveUp(why: string): never {
    onNoPlan?.(why);
    throw new DoesNotPlan(why);
  }

  return plannerOf(() => {
    let spent: Spending = { steps: 0 };
    return {
      maxPromptChars: COMMAND_PROMPT_CHARS,
      get usage() {
        return { cost: spent.cost, tokens: spent.tokens };
      },
      async answer(query, signal) {
        const isFirst = query.kind === 'plan' && query.feedback.length === 0;
        const text = await run(query, signal).catch((error: unknown) => {
          // A script may well exit on a kind of step that it has never heard of.
          if (isFirst && error instanceof SocietyError && error.code === 'unavailable') giveUp(error.message);
          throw error;
        });
        if (isFirst && !holdsPlan(text)) giveUp('The command was asked for a plan, and its answer held none.');
        spent = plus(spent, { steps: 0, ...z.object(usageShape).safeParse(objectsIn(text).at(-1)?.fields).data });
        return { text };
      },
    };
  });
}
