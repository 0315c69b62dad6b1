/** Starts a chain from one that has ended, and offers it the old results. */
import { isDeepStrictEqual } from 'node:util';
import { SocietyError } from '../../../errors.js';
import type { Did } from '../../../identity/did.js';
import { didYouMean } from '../../../near-names.js';
import { encode } from '../../../protocol/codec.js';
import { type Attachment, isFileCid } from '../../../protocol/content.js';
import { counted } from '../../../protocol/counted.js';
import { attachmentsOfWorkspace } from '../../../protocol/workspace.js';
import { votersOf } from '../../../rules/election/voting.js';
import { attachmentsOfOffer, type Offer, offersOf, offersTo } from '../../../rules/flow/rerun.js';
import { mayUseArguments } from '../../../rules/flow/rerun-arguments.js';
import { argsIn, paramsOf } from '../../../rules/mission/arguments.js';
import { requireWithinLimit } from '../../../state/blobs.js';
import { type Calls, lookFor, requireChain } from '../service.js';
import type { Place } from '../work/open-steps.js';
import { argumentsFor } from './plans.js';
import { startChain } from './summon.js';
import { heldPartOf } from './workspaces.js';

const TO_USE_ARGS = 'Give from (--from), the first step that the change affects, or summon the plan anew.';

/** Each with the signed act behind it, which is in the chain's own log unless that chain kept it from another. */
function signedOffers({ room: { ledger }, doc }: Place, from: string | undefined): Offer[] {
  const chain = doc.state;
  const first = from === undefined ? undefined : chain.graph.get(from);
  if (from !== undefined && !first)
    throw new SocietyError('not_found', `${doc.id} has no step "${from}".${didYouMean(from, chain.graph.keys())}`);
  const acts = new Map<string, string>();
  for (const commit of ledger.logs.commitsFrom(doc.log, ledger.logs.start(doc.log)))
    for (const act of commit.acts)
      if (act.doc === doc.name) acts.set(act.id, Buffer.from(encode(act.signed)).toString('base64'));

  return offersOf(chain, first).flatMap((offer) => {
    const signed = offer.result && (acts.get(offer.result.act) ?? offersTo(chain).byAct.get(offer.result.act)?.signed);
    return offer.result && !signed ? [] : { ...offer, signed };
  });
}

/** A leader keeps only a result whose blobs and files it holds. If no member in reach has them, the step is done again. */
async function fetchKept({ room, doc }: Place, blobs: readonly Attachment[]): Promise<void> {
  const holder = room.ledger.leaderOf(doc.log) as Did;
  for (const blob of blobs) {
    if (room.ledger.blobs.has(blob)) continue;
    await (isFileCid(blob.cid) ? room.submit('fetchFile', blob, holder) : room.submit('fetchBlobs', [blob], [holder]));
  }
}

export const rerunCalls = {
  async rerunChain(node, { chain_id, from, args, deputies, budget: limits }) {
    const place = await requireChain(node, chain_id);
    const { room, doc } = place;
    const { blobs } = room.ledger;
    const chain = doc.state;
    if (!(await lookFor(node, () => chain.finished || undefined)))
      throw new SocietyError('invalid_state', `${doc.id} is still running. Wait for its end, or cancel it first.`);
    const voters = votersOf(node.self.did, deputies);
    const { goal, plan, template, params, allow_self_review, on_max_retries } = chain.header;
    const { team } = chain;
    const [schemas, earlier] = [paramsOf(chain.header, blobs), argsIn(chain.header.args, blobs)];
    if (!earlier || (params !== undefined && !schemas))
      throw new SocietyError('invalid_plan', `This node cannot read the parameters of ${doc.id}.`);
    const storeArguments = argumentsFor(schemas, { ...earlier, ...args });

    const offers = signedOffers(place, from);
    const text = JSON.stringify(offers);
    requireWithinLimit('The list of results to keep', Buffer.byteLength(text));
    const { workspace } = chain.header;
    await fetchKept(place, [...offers.flatMap(attachmentsOfOffer), ...attachmentsOfWorkspace(workspace)]);
    const changed = Object.keys(args ?? {}).filter((name) => !isDeepStrictEqual(args?.[name], earlier[name]));
    const keepsOldResults = from === undefined && changed.length > 0;
    const names = changed.map((name) => `"${name}"`).join(', ');
    const held = offers.filter((offer) => attachmentsOfOffer(offer).every((blob) => blobs.has(blob)));
    if (keepsOldResults && !mayUseArguments(chain, held, changed)) {
      const message = `args: every result would be kept, so nothing would use the change to ${names}. ${TO_USE_ARGS}`;
      throw new SocietyError('invalid_input', message);
    }

    const given = Object.entries(limits ?? {}).filter(([, limit]) => limit !== undefined);
    const budget = limits ? { ...chain.header.budget, ...Object.fromEntries(given) } : chain.header.budget;
    const rerun = { of: doc.id, from, offers: blobs.putText(text) };
    const terms = {
      goal,
      plan,
      template,
      ...storeArguments(blobs),
      allow_self_review,
      on_max_retries,
      team,
      rerun,
      budget,
    };
    const steps = [...chain.plan.values()].map(({ spec }) => spec);
    const started = await startChain(
      node,
      room,
      { ...terms, ...(workspace && { workspace: heldPartOf(workspace, blobs) }) },
      steps,
      { voters },
    );
    const kept = started.steps.filter((step) => step.kept).length;
    if (keepsOldResults && kept > 0) {
      const message = `${names} changed, but the rerun has kept ${counted(kept, 'result')} from before the change.`;
      started.warnings.push({ code: 'kept_results', message, remedy: TO_USE_ARGS });
    }
    return started;
  },
} satisfies Partial<Calls>;
