/** The operator's command as a planner. */
import { messageOf, SocietyError } from '../../errors.js';
import type { Planner } from '../../node/ports/planner.js';
import { plus } from '../../rules/budget/meter.js';
import type { Spending } from '../../rules/budget/records.js';
import type { Usage } from '../../rules/mission/reflection.js';
import { usageIn } from '../answer.js';
import { type CommandOptions, ContainedCommand } from '../commands/containment.js';
import { namingWithheld } from '../commands/environment.js';
import { failureOf } from '../commands/failure.js';
import { COMMAND_PROMPT_CHARS } from '../prompt.js';
import { DoesNotPlan, plannerOf, type Query } from './planner.js';
import { holdsPlan } from './read-plan.js';
import { staffOf } from './staffing.js';

const TIMEOUT_MS = 600_000;

export interface CommandPlannerOptions extends CommandOptions {
  /** For one run of the command. */
  timeoutMs?: number;
  /** Called with the reason when a goal is left unplanned. */
  onNoPlan?(why: string): void;
}

/**
 * Has the fields that scripts read from a step, so that a script that knows nothing of planning does not crash on it.
 */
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

/** Resolves to the command's answer. `onUsage` is called even if it then failed or was stopped. */
export type Consult = (
  command: ContainedCommand,
  asked: { stepFile: object; prompt: string; signal: AbortSignal },
  onUsage: (usage: Usage) => void,
) => Promise<string>;

const byPrompt: Consult = async (command, { stepFile, prompt, signal }, onUsage) => {
  const finished = await command.run(stepFile, prompt, { signal });
  onUsage(usageIn(finished.stdout));
  const failure = failureOf(finished);
  if (failure) throw new Error(namingWithheld(failure, command.environment.withheld));
  return finished.stdout;
};

export function commandPlanner(options: CommandPlannerOptions, consult = byPrompt): Planner {
  const { timeoutMs = TIMEOUT_MS, onNoPlan } = options;
  const command = new ContainedCommand(options);

  async function run(query: Query, outer: AbortSignal, onUsage: (usage: Usage) => void): Promise<string> {
    const overdue = new AbortController();
    const late = new SocietyError('timeout', `The command gave no plan within ${timeoutMs} ms.`);
    const timer = setTimeout(() => overdue.abort(late), timeoutMs);
    const signal = AbortSignal.any([outer, overdue.signal]);
    try {
      const text = await consult(command, { stepFile: stepFileOf(query), prompt: query.prompt, signal }, onUsage);
      signal.throwIfAborted();
      return text;
    } catch (error) {
      signal.throwIfAborted();
      throw new SocietyError('unavailable', `Planning failed. ${messageOf(error)}`);
    } finally {
      clearTimeout(timer);
    }
  }

  function giveUp(why: string): never {
    onNoPlan?.(why);
    throw new DoesNotPlan(why);
  }

  return plannerOf(() => {
    let spent: Spending = { steps: 0 };
    const count = (usage: Usage): void => {
      spent = plus(spent, { steps: 0, ...usage });
    };
    return {
      maxPromptChars: COMMAND_PROMPT_CHARS,
      get usage() {
        return { cost: spent.cost, tokens: spent.tokens };
      },
      async answer(query, signal) {
        const isFirst = query.kind === 'plan' && query.feedback.length === 0;
        const text = await run(query, signal, count).catch((error: unknown) => {
          // A script may well exit on a kind of step that it has never heard of.
          if (isFirst && error instanceof SocietyError && error.code === 'unavailable') giveUp(error.message);
          throw error;
        });
        if (isFirst && !holdsPlan(text)) giveUp('The command was asked for a plan, and its answer held none.');
        return { text };
      },
    };
  });
}
