/**
 * A rerun is a new chain that is offered the results of an old one. Its leader decides everything afresh, and keeps a
 * result in place of running its step only if that step has the same inputs, items and `with` values as before.
 */

import { z } from 'zod';
import { didSchema } from '../../identity/did.js';
import { type Act, openAct } from '../../protocol/act.js';
import { decode, decodeJson, type Hash, hashOfParts, hashSchema } from '../../protocol/codec.js';
import type { Attachment, BlobRef } from '../../protocol/content.js';
import { attachmentsOfResult } from '../../protocol/intents.js';
import { signedSchema } from '../../protocol/signed.js';
import { accept, grant } from '../chain/attempts.js';
import type { Draft } from '../chain/draft.js';
import type { StepNode } from '../chain/graph.js';
import { conflictOfInterest } from '../chain/independence.js';
import { CHAIN_TABLES } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { commitsBefore } from './commits.js';
import { inputActs, startValueOf } from './results.js';

/** A sleep has only the first two fields. */
const offerSchema = z.object({
  step: z.string(),
  context: hashSchema,
  agent: didSchema.optional(),
  result: CHAIN_TABLES.results.optional(),
  /** The act behind the result as it was signed, in CBOR and then base64, so that the new log can be checked alone. */
  signed: z.base64().optional(),
});
export type Offer = z.infer<typeof offerSchema>;

export interface Holdings {
  has(blob: BlobRef): boolean;
}

interface Offers {
  readonly byStep: ReadonlyMap<string, Offer>;
  readonly byAct: ReadonlyMap<Hash | undefined, Offer>;
}

const offersByChain = new WeakMap<ChainState, Offers>();

export function offersTo(chain: ChainState): Offers {
  const { rerun } = chain.header;
  let offers = offersByChain.get(chain);
  if (!offers) {
    const listed = (rerun && decodeJson(z.array(offerSchema), chain.text(rerun.offers))) ?? [];
    offers = {
      byStep: new Map(listed.map((offer) => [offer.step, offer])),
      byAct: new Map(listed.map((offer) => [offer.result?.act, offer])),
    };
    offersByChain.set(chain, offers);
  }
  return offers;
}

/** The act behind a result that a rerun has kept, if its signature holds. */
export function keptAct(chain: ChainState, id: Hash, room: string): Act | undefined {
  const offer = offersTo(chain).byAct.get(id);
  const signed = offer?.signed && decode(signedSchema, Buffer.from(offer.signed, 'base64'));
  const act = signed ? openAct(signed, room) : undefined;
  return act?.id === id ? act : undefined;
}

function contextOf(chain: ChainState, node: StepNode): Hash {
  const items: string[] = [];
  for (let step = node; step.parent; step = step.parent) {
    if (step.parent.form === 'fan_out') items.push(JSON.stringify(step.item?.value));
    if (step.parent.form === 'group') items.push(...startValueOf(chain, step.parent));
    // Another result may give other steps under the same names.
    if (step.parent.form === 'agent') items.push(chain.resultOf(step.parent)?.act ?? '');
  }
  // Commits also reach a step through steps that give it no input, such as a sleep.
  if (chain.header.workspace) items.push(...commitsBefore(chain, node).map(({ head }) => head));
  return hashOfParts(inputActs(chain, node), items);
}

/** A step with all that it holds, and all that had to wait for any of those. */
function stepsFrom(chain: ChainState, first: StepNode): Set<StepNode> {
  const following = new Set([first]);
  const outer = new Set<StepNode>();
  const addLater = (step: StepNode): void => {
    const { parent, index = 0, neededBy } = step;
    for (const need of neededBy) following.add(need.step);
    const nextRound = parent?.form === 'repeat' ? chain.childrenOf(parent)[index + 1] : undefined;
    if (nextRound) following.add(nextRound);
    if (!parent || outer.has(parent)) return;
    outer.add(parent);
    addLater(parent);
  };
  for (const step of following) {
    for (const child of chain.childrenOf(step)) following.add(child);
    addLater(step);
  }
  return following;
}

/** What an ended chain can offer a rerun, but for the signed acts, which are in its log. */
export function offersOf(chain: ChainState, from: StepNode | undefined): Offer[] {
  const left = from ? stepsFrom(chain, from) : new Set<StepNode>();
  return [...chain.graph.values()].flatMap((node) => {
    const { status, agent } = chain.step(node);
    const result = chain.resultOf(node);
    if (status !== 'completed' || left.has(node) || !(result || node.form === 'sleep')) return [];
    // What the work cost belongs to the chain that paid for it.
    const free = result && { ...result, cost: undefined, tokens: undefined };
    return { step: node.id, context: contextOf(chain, node), agent, result: free };
  });
}

export const attachmentsOfOffer = ({ result }: Offer): Attachment[] => (result ? attachmentsOfResult(result) : []);

/** Returns whether the step got its earlier result. One whose blobs this leader lacks is simply done again. */
export function keep(draft: Draft, node: StepNode, blobs: Holdings): boolean {
  const { chain } = draft;
  const offer = chain.header.rerun && offersTo(chain).byStep.get(node.id);
  if (!offer || offer.context !== contextOf(chain, node)) return false;
  if (!attachmentsOfOffer(offer).every((blob) => blobs.has(blob))) return false;

  const { agent, result } = offer;
  if (node.form === 'signal' || node.form === 'sleep') {
    if (result) draft.setResult(node, result);
    draft.updateStep(node, { status: 'completed' });
    return true;
  }
  if (node.form !== 'agent' || !agent || !result || conflictOfInterest(chain, node, agent)) return false;
  grant(draft, node, { agent, boot: '', claim: result.act, standing: false });
  draft.updateStep(node, { attempts: 0 });
  accept(draft, node, agent, result);
  return true;
}
