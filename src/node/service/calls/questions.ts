import { SocietyError } from '../../../errors.js';
import { matchingChoice, objectionToReply } from '../../../rules/chain/questions.js';
import type { QuestionRecord } from '../../../rules/chain/records.js';
import { isQuestion, openAsks, shownQuestion } from '../open-asks.js';
import { type Calls, chainThatAsked, lookFor, respond } from '../service.js';

export const questionCalls = {
  listQuestions: (node) => openAsks(node).filter(isQuestion).map(shownQuestion),

  async answer(node, { id, text }) {
    const place = await lookFor(node, () => chainThatAsked(node, id));
    if (!place?.doc.state.questions.has(id))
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
