/** Attributable: a result that a rerun keeps is one that its header offers, as its maker signed it, for the same inputs. */
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type Act, openAct } from '../../protocol/act.js';
import { decode, decodeJson, hashOfParts, safeParse } from '../../protocol/codec.js';
import { docIdOf } from '../../protocol/ids.js';
import { attachmentsOfIntent, type Intent, intentSchema } from '../../protocol/intents.js';
import { signedSchema } from '../../protocol/signed.js';
import { isCopyOf } from '../checks/attempts.js';
import { checkData } from '../checks/data.js';
import { type Inputs, startValueOf, valuesAround } from '../inputs.js';
import type { Step } from '../plan.js';
import { keptKeyOf, keyOf } from '../records.js';
import type { Chain, Check, Turn } from '../turn.js';

const offersSchema = z.array(
  z.object({ step: z.string(), context: z.string(), agent: z.string().optional(), signed: z.string().optional() }),
);
type Offer = z.infer<typeof offersSchema>[number];

/** The items and `with` values around a step, and the acts whose results added it, innermost first. */
function itemsAround({ parent, item }: Step, doc: Chain['doc']): string[] {
  if (!parent) return [];
  const outer = itemsAround(parent, doc);
  if (parent.form === 'fan_out') return [JSON.stringify(item?.value), ...outer];
  if (parent.form !== 'agent') return [...startValueOf(parent), ...outer];
  const key = keyOf({ step: parent.id, grant: doc.steps.get(parent.id)?.grant ?? 0 });
  return [doc.results.get(key)?.act ?? '', ...outer];
}

function completes(intent: Intent, { id, form, spec, isReview, isJudge }: Step): boolean {
  if (form === 'signal') return intent.type === 'signal' && intent.name === spec.wait_for;
  if (intent.type === 'review') return isJudge && intent.step === id && intent.decision === 'approve';
  return intent.type === 'submit' && !isReview && intent.step === id && intent.status === 'completed';
}

export function kept(chain: Chain, inputs: Inputs): Check {
  const { doc, header, blobs, room } = chain;
  let offers: Map<string, Offer> | undefined;

  const offerFor = ({ id }: Step, { report }: Turn): Offer | undefined => {
    if (!offers) {
      const listed = header.rerun && decodeJson(offersSchema, blobs.text(header.rerun.offers, report) ?? '');
      offers = new Map(listed?.map((offer) => [offer.step, offer]));
    }
    return offers.get(id);
  };

  /** An offer's context is only its summoner's word, so a verdict is also held to the digest that its reviewer signed. */
  const isAboutThisWork = (step: Step, act: Act, digest: string, turn: Turn): boolean =>
    // The digest also covers the whole lists of items around the step, which may have been others in the old chain.
    valuesAround(step).length > 0 ||
    inputs.were(step, turn.start, turn.end, (acts) => hashOfParts(docIdOf(act.log, act.doc), step.id, acts) === digest);

  const faultIn = (step: Step, turn: Turn): string | undefined => {
    const offer = offerFor(step, turn);
    if (!offer) return 'the header offers none for it';
    const items = itemsAround(step, doc);
    if (!inputs.were(step, turn.start, turn.end, (acts) => hashOfParts(acts, items) === offer.context))
      return 'that was for other inputs or items';
    if (step.form === 'sleep') return undefined;

    const signed = offer.signed && decode(signedSchema, Buffer.from(offer.signed, 'base64'));
    const act = signed ? openAct(signed, room) : undefined;
    const intent = act && safeParse(intentSchema, act.intent).data;
    if (!act || !intent || !completes(intent, step)) return 'no signed act that completes the step comes with it';
    const key = keptKeyOf(step);
    const attempt = doc.attempts.get(key);
    if (
      step.form === 'agent' &&
      !isDeepStrictEqual([offer.agent, attempt?.agent, attempt?.claim], [act.by, act.by, act.id])
    )
      return 'it is put down to another agent than signed it';
    const change = doc.results.changes.get(key);
    // What the work cost stays with the chain that paid for it.
    if (change?.before || !isCopyOf(change?.after, act.id, intent, {})) return 'the doc does not hold what was signed';
    if (intent.type === 'review' && !isAboutThisWork(step, act, intent.inputs, turn))
      return 'its verdict is about other work';

    for (const blob of attachmentsOfIntent(intent)) blobs.check(blob, turn.report);
    if (intent.type === 'submit') checkData(chain, step, intent, turn.report);
    if (intent.type === 'signal') checkData(chain, step, { output: intent.data ?? 'null' }, turn.report);
    return undefined;
  };

  return (turn) => {
    for (const { step, type } of turn.decisions) {
      const fault = type === 'keep' && !chain.hasManyFaults() && faultIn(step, turn);
      if (fault) turn.report('Attributable', `it keeps an earlier result, but ${fault}`, step.id);
    }
  };
}
