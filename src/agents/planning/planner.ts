/** Asks for a plan until one passes the checks, a bounded number of times. */
import { messageOf, SocietyError } from '../../errors.js';
import type { Planner, PlanRequest, ReflectionRequest } from '../../node/ports/planner.js';
import { failedReflection, type Usage } from '../../rules/mission/reflection.js';
import { planPrompt, type Refusal, reflectionPrompt } from './prompts.js';
import { holdsPlan, NoObject, readPlan, readReflection } from './read-plan.js';

export const PLAN_TRIES = 3;

export interface Query {
  kind: 'plan' | 'reflect';
  request: PlanRequest | ReflectionRequest;
  prompt: string;
  /** Why each earlier answer was refused, oldest first. */
  feedback: string[];
  /** Whether any of those answers held no JSON object of the kind asked for. */
  hasMissedForm: boolean;
}

/** The model or command behind a planner, for the length of one plan or reflection. */
export interface PlannerBackend {
  readonly maxPromptChars: number;
  readonly usage: Usage;
  /** `flaw` says why the answer is known to be incomplete. */
  answer(query: Query, signal: AbortSignal): Promise<{ text: string; flaw?: string }>;
}

/** Thrown by a backend that turns out to run steps only, and cannot plan. */
export class DoesNotPlan extends Error {}

interface Task<Answer> extends Pick<Query, 'kind' | 'request'> {
  prompt(refusal: Refusal | undefined): string;
  read(answer: string): Answer;
}

async function askUntilValid<Answer>(
  backend: PlannerBackend,
  task: Task<Answer>,
  signal: AbortSignal,
): Promise<Answer & Usage> {
  const { kind, request } = task;
  const refusals: Refusal[] = [];
  let hasMissedForm = false;
  while (refusals.length < PLAN_TRIES) {
    const feedback = refusals.map(({ faults }) => faults);
    const { text, flaw } = await backend.answer(
      { kind, request, prompt: task.prompt(refusals.at(-1)), feedback, hasMissedForm },
      signal,
    );
    try {
      if (flaw) throw new Error(flaw);
      return { ...task.read(text), ...backend.usage };
    } catch (error) {
      hasMissedForm ||= flaw ? !holdsPlan(text) : error instanceof NoObject;
      refusals.push({ answer: text, faults: messageOf(error) });
    }
  }
  const remedy = kind === 'plan' ? ' Reword the goal, or give steps or a template.' : '';
  throw new SocietyError(
    'invalid_plan',
    `The planner gave no valid plan in ${PLAN_TRIES} tries.${remedy} The last was refused because: ${refusals.at(-1)?.faults}`,
  );
}

export function plannerOf(newBackend: () => PlannerBackend): Planner {
  return {
    async plan(request, signal) {
      const backend = newBackend();
      const prompt = (refusal?: Refusal): string => planPrompt(request, refusal, backend.maxPromptChars);
      try {
        return await askUntilValid(
          backend,
          { kind: 'plan', request, prompt, read: (text) => readPlan(text, request) },
          signal,
        );
      } catch (error) {
        if (error instanceof DoesNotPlan) return undefined;
        throw error;
      }
    },

    async reflect(request, signal) {
      const backend = newBackend();
      const prompt = (refusal?: Refusal): string => reflectionPrompt(request, refusal, backend.maxPromptChars);
      const read = (text: string) => readReflection(text, request);
      try {
        return await askUntilValid(backend, { kind: 'reflect', request, prompt, read }, signal);
      } catch (error) {
        signal.throwIfAborted();
        // Returned and not thrown, so that the tries' usage is reported. Otherwise a failing planner would escape the
        // budget.
        return { ...failedReflection(messageOf(error)), ...backend.usage };
      }
    },
  };
}
