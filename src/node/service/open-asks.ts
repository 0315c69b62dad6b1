/** The open asks of all this node's rooms, with the responses that it has queued. Their content is read only to be shown. */
import type { Question } from '../../operations/questions.js';
import type { Approval } from '../../operations/shapes.js';
import type { Ask } from '../../rules/chain/asks.js';
import { textOf } from '../../rules/chain/responses.js';
import { type Asker, approvalView, askersIn, budgetView, questionView } from '../../views/asks.js';
import { fittingLimit } from '../../views/results.js';
import type { Room } from '../room.js';
import type { Service } from './service.js';

export interface OpenAsk extends Ask {
  readonly room: Room;
  readonly asker: Asker;
}

/** Oldest first. */
export function openAsks({ rooms }: Service): OpenAsk[] {
  return rooms.all
    .flatMap((room) => askersIn(room).flatMap((asker) => asker.asks.map((ask) => ({ ...ask, room, asker }))))
    .sort((a, b) => a.asked_at - b.asked_at);
}

export const isQuestion = ({ kind }: Ask): boolean => kind === 'question';

export function shownQuestion({ room, asker, id }: OpenAsk): Question {
  const response = room.outbox.queuedResponse(id);
  const queued = response?.type === 'answer' ? { answer: response.answer } : undefined;
  return { ...questionView(room, asker, id), queued };
}

function queuedVerdict({ outbox }: Room, id: string): Approval['queued'] {
  const response = outbox.queuedResponse(id);
  return response && { status: response.type === 'approve' ? 'approved' : 'denied', reason: textOf(response) };
}

/** Gives the view of each of these requests. One with very large inputs must not hide all the others. */
export function approvalViews(requests: readonly OpenAsk[], maxMemoBytes?: number): (request: OpenAsk) => Approval {
  const ofSteps = requests.filter(({ kind }) => kind === 'approval');
  const contents = new Map(ofSteps.map((one) => [one, one.asker.contentOf('approval', one.id)]));
  const inputs = [...contents.values()].flatMap(({ inputs }) =>
    inputs.flatMap((one) => [one, ...(one.subjects ?? [])]),
  );
  const limit = fittingLimit(
    inputs.map(({ result }) => result),
    maxMemoBytes,
  );
  return (one) => {
    const { room, asker, id } = one;
    const content = contents.get(one);
    const view = content ? approvalView(room, asker, id, content, limit) : budgetView(room, asker, id);
    return Object.assign(view, { queued: queuedVerdict(room, id) });
  };
}
