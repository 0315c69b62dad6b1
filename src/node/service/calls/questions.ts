import { SocietyError } from '../../../errors.js';
import type { Question } from '../../../operations/questions.js';
import { cycleOf } from '../../../protocol/ids.js';
import { matchingChoice, objectionToReply } from '../../../rules/chain/questions.js';
import type { QuestionRecord } from '../../../rules/chain/records.js';
import { type Calls, lookFor, respond, type Service, unfinishedChains } from '../service.js';
import type { Place } from '../work/open-steps.js';

function questionView({ room, doc: { state: chain } }: Place, id: string): Question {
  const { step, question, choices, asked_by = '', asked_at } = chain.questions.get(id) as QuestionRecord;
  const response = room.outbox.queuedResponse(id);
  return {
    id,
    room_id: room.id,
    mission_id: cycleOf(chain.id)?.mission_id,
    chain_id: chain.id,
    step_id: step,
    question,
    choices: choices?.slice(),
    goal: chain.header.goal,
    description: chain.node(step).spec.description,
    asked_by,
    asked_at,
    approvers: [...room.standing.holdersOf(chain.charter.approvers)],
    queued: response?.type === 'answer' ? { answer: response.answer } : undefined,
  };
}

export function openQuestions(node: Service): Question[] {
  return unfinishedChains(node).flatMap((place) =>
    [...place.doc.state.openQuestions].map((id) => questionView(place, id)),
  );
}

export const questionCalls = {
  listQuestions: (node) => openQuestions(node).sort((a, b) => a.asked_at - b.asked_at),

  async answer(node, { id, text }) {
    const place = await lookFor(node, () => unfinishedChains(node).find(({ doc }) => doc.state.questions.has(id)));
    if (!place)
      throw new SocietyError(
        'not_found',
        `Nothing that is running has asked ${id}. List the questions to see the open ones.`,
      );
    const { room, doc } = place;
    const { step, inputs, question, choices, occurrence } = doc.state.questions.get(id) as QuestionRecord;
    const answer = matchingChoice(text, choices ?? []) ?? text;
    const intent = { type: 'answer', step, inputs, question, choices, occurrence, answer } as const;
    // Said here as well as by the leader, who may be away: an act that is bound to be refused should not be queued.
    const approvers = room.standing.holdersOf(doc.state.charter.approvers);
    const refusal = objectionToReply(doc.state, approvers, node.self.did, intent);
    if (refusal) throw new SocietyError(refusal.code, refusal.message);
    return respond(node, room, doc, intent);
  },
} satisfies Partial<Calls>;
