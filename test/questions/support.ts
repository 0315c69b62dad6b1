import type { Question, WorkHandler } from '../../src/index.js';
import { missionLab } from '../support/missions.js';

export { outcomes, review, statuses, stepOf, task } from '../support/sim.js';

export const DATABASE = { question: 'Postgres or SQLite?', choices: ['Postgres', 'SQLite'] };

/** The two ways to ask. Each step asks once, and its memo is the answer. */
export const ASKERS: Record<string, WorkHandler> = {
  ask: (step, { ask }) => ask(`What for ${step.step_id}?`),
  needs_input: (step) => step.answers?.[0]?.answer ?? { status: 'needs_input', question: `What for ${step.step_id}?` },
};

/** By default a leader `a`, who is the approver, and a worker `w`. */
export async function askingLab(hosts: Parameters<typeof missionLab>[0] = { a: {}, w: {} }) {
  const room = await missionLab(hosts);
  const list = (host = room.a): Promise<Question[]> => room.run(host.client.listQuestions());
  return {
    ...room,
    list,
    answer: (id: string, text: string, host = room.a) => room.run(host.client.answer(id, text)),
    async open(count = 1, host = room.a): Promise<Question[]> {
      for (let waitedMs = 0; waitedMs < 120_000; waitedMs += 50) {
        const questions = await list(host);
        if (questions.length >= count) return questions;
        await room.world.advance(50);
      }
      throw new Error('Nobody asked.');
    },
  };
}
