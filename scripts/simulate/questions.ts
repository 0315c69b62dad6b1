/** Questions and their answers. Each question has only one right answer, so one that goes astray is seen at once. */
import type { WorkContext } from '../../src/operations/engine.js';
import type { Question } from '../../src/operations/questions.js';
import type { HeldStep, StepResult } from '../../src/operations/shapes.js';
import type { Random } from '../../test/sim/random.js';
import type { Run, Work } from './run.js';

const QUESTIONS = ['Which database?', 'Which port?'];

type Asked = Pick<Question, 'chain_id' | 'step_id' | 'question'>;

const answerTo = ({ chain_id, step_id, question }: Asked): string => `${question} That of ${step_id} in ${chain_id}.`;

const feelsUnsure = ({ scenario, isRecovering }: Run, random: Random): boolean =>
  scenario.hasQuestions && !isRecovering && random.chance(0.25);

function checkAnswer({ recorder }: Run, step: HeldStep, question: string, answer: string): void {
  recorder.count('answers received');
  if (answer !== answerTo({ ...step, question }))
    recorder.violate(`Gated: ${step.step_id} of ${step.chain_id} asked "${question}", and was told "${answer}"`);
}

/** The result with which an agent stops to ask, if it does. */
export function questionFrom(run: Run, random: Random, step: HeldStep): StepResult | undefined {
  for (const { question, answer } of step.answers ?? []) checkAnswer(run, step, question, answer);
  if (!feelsUnsure(run, random)) return undefined;
  run.recorder.count('results that need input');
  return { status: 'needs_input', question: random.pick(QUESTIONS), memo: random.pick(['', 'Half done.']) };
}

export async function askInPlace(run: Run, random: Random, step: HeldStep, ask: WorkContext['ask']): Promise<void> {
  while (feelsUnsure(run, random)) {
    const question = random.pick(QUESTIONS);
    run.recorder.count('questions asked in place');
    checkAnswer(run, step, question, await ask(question));
  }
}

/** Some are left for later, so that faults meet open questions, and a few are skipped. */
export async function answerQuestions({ random, recorder, isRecovering }: Run, { id, creator }: Work): Promise<void> {
  const { client } = creator;
  for (const asked of await client.listQuestions()) {
    const { mission_id, chain_id, step_id } = asked;
    if ((mission_id ?? chain_id) !== id || (!isRecovering && random.chance(0.4))) continue;
    const isSkipped = !isRecovering && random.chance(0.05);
    const call = isSkipped ? client.skipStep(step_id, { chain_id }) : client.answer(asked.id, answerTo(asked));
    call.catch(recorder.unlessRefused);
  }
}
