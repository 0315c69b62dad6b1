import { SocietyError } from '../../../errors.js';
import { shortDid } from '../../../identity/did.js';
import type { InputOf } from '../../../operations/table.js';
import type { Usage } from '../../../protocol/intents.js';
import { conflictOfInterest } from '../../../rules/chain/independence.js';
import type { Room } from '../../room.js';
import { artifactText } from '../artifacts.js';
import { type Calls, findChain, lookFor, requireChain, type Service } from '../service.js';
import { lastChainWith, onlyChainWith } from '../step-lookup.js';
import { refuseIfUnsupported } from '../upgrades.js';

type StepRef = Pick<InputOf<'releaseStep'>, 'step_id' | 'chain_id'>;

function whyNotHeld(node: Service, { step_id, chain_id }: StepRef): SocietyError {
  if (chain_id !== undefined) refuseIfUnsupported(node.rooms.all, chain_id);
  const place = chain_id === undefined ? lastChainWith(node, step_id) : findChain(node, chain_id);
  const chain = place?.doc.state.graph.has(step_id) ? place.doc.state : undefined;
  const isUnderWay = ({ outbox }: Room): boolean =>
    outbox.answering('review').some(([id, step]) => id === chain?.id && step === step_id);
  if (node.rooms.all.some(isUnderWay))
    return new SocietyError('not_holder', 'You have already reviewed this. It takes effect once the leader has it.');
  const conflict = chain && conflictOfInterest(chain, chain.node(step_id), node.self.did);
  if (conflict) return new SocietyError('not_eligible', `"${step_id}" ${conflict}.`);
  const step = chain?.step(chain.node(step_id));
  const state = step?.agent
    ? `It is ${step.status}, by ${shortDid(step.agent)}.`
    : 'Claim it first; a claim lapses with its lease or its chain.';
  return new SocietyError('not_holder', `This agent does not hold a step "${step_id}". ${state}`);
}

async function refuseLate(node: Service, step: StepRef, usage: Usage): Promise<never> {
  const refusal = whyNotHeld(node, step);
  await node.byHand.answeredLate(step.step_id, step.chain_id, usage);
  throw refusal;
}

export const stepCalls = {
  getPendingSteps: ({ byHand }, { max, waitMs }, { signal }) => byHand.take(max, waitMs, signal),
  listSteps: ({ byHand }) => byHand.list(),

  async claimStep(node, { step_id, chain_id }) {
    const held = node.byHand.held(step_id, chain_id);
    const place =
      held ??
      (chain_id === undefined
        ? await lookFor(node, () => onlyChainWith(node, step_id, 'ready'))
        : await requireChain(node, chain_id));
    if (!place) throw new SocietyError('not_found', `No running chain has a step "${step_id}".`);
    return node.byHand.claim(place, step_id);
  },

  async submitStep(node, { step_id, chain_id, ...result }) {
    const handle = node.byHand.held(step_id, chain_id);
    if (!handle) return refuseLate(node, { step_id, chain_id }, result);
    return node.byHand.answer(handle, handle.answerIntent(result));
  },

  async reviewStep(node, { step_id, chain_id, ...verdict }) {
    const handle = node.byHand.held(step_id, chain_id);
    if (!handle) return refuseLate(node, { step_id, chain_id }, verdict);
    return node.byHand.answer(handle, handle.verdictIntent(verdict));
  },

  releaseStep(node, input) {
    const handle = node.byHand.held(input.step_id, input.chain_id);
    if (!handle) throw whyNotHeld(node, input);
    return 'lost' in input && input.lost
      ? handle.release('its worker was lost', 'lost')
      : handle.release('it was released');
  },

  getArtifact: (node, { cid }) => artifactText(node, cid),
} satisfies Partial<Calls>;
