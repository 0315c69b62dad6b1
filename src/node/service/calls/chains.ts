import { SocietyError } from '../../../errors.js';
import type { CallOptions } from '../../../operations/engine.js';
import type { Chain, ChainSummary } from '../../../operations/shapes.js';
import type { InputOf } from '../../../operations/table.js';
import { MAX_ANSWER_BYTES, tooLargeToDeliver } from '../../../operations/too-large.js';
import { parseDocId } from '../../../protocol/ids.js';
import type { Intent } from '../../../protocol/intents.js';
import { hasEnded } from '../../../rules/chain/records.js';
import { listedChain } from '../../../state/catalogue.js';
import { valueText } from '../../../values/text.js';
import { chainView, shownResults, whyUnfinished } from '../../../views/chain.js';
import { addLastOutput } from '../../../views/output.js';
import { pageOf } from '../../../views/page.js';
import { fittingLimit, shownBytes } from '../../../views/results.js';
import { search } from '../../../views/search.js';
import { whyStuck } from '../../../views/stuck.js';
import { inSlices } from '../../shared/slices.js';
import { type Calls, findChain, lookFor, refuseIfPruned, requireChain, roomsMeant, type Service } from '../service.js';
import { onlyChainWith } from '../step-lookup.js';
import { refuseIfUnsupported } from '../upgrades.js';
import type { Place } from '../work/open-steps.js';
import { planFrom, templatesOf } from './plans.js';

function viewOf(node: Service, { room, doc }: Place, maxMemoBytes?: number): Chain {
  const current = room.ledger.chain(doc.id) ?? doc;
  if (shownBytes(shownResults(current.state), maxMemoBytes) > MAX_ANSWER_BYTES) {
    throw tooLargeToDeliver(`${doc.id} (${current.state.progress.status}) with its memos`);
  }
  const now = node.clock.now();
  const view = chainView(room, current, now, maxMemoBytes);
  if (current.state.running.size > 0 && !current.state.finished)
    addLastOutput(view, current.state, room.presence.health({ wrote: room.attempts.workload.wrote }), now);
  return view;
}

/** For a call that has made its change by the time the chain is read, and so must not fail for the chain's size. */
export function fittingViewOf(node: Service, place: Place, maxMemoBytes?: number): Chain {
  return viewOf(node, place, fittingLimit(shownResults(place.doc.state), maxMemoBytes));
}

async function steer(node: Service, place: Place, intent: Intent, maxMemoBytes?: number): Promise<Chain> {
  await place.room.submit('act', place.doc, intent);
  return fittingViewOf(node, place, maxMemoBytes);
}

async function listChains(
  node: Service,
  { room, status, ...paging }: InputOf<'listChains'>,
  options: CallOptions = {},
): Promise<ChainSummary[]> {
  const ledgers = roomsMeant(node, room).map(({ ledger }) => ledger);
  const page = pageOf(
    {
      keys: (await Promise.all(ledgers.map((ledger) => ledger.summaries.chainIndex()))).flat(),
      read: (id) =>
        ledgers.map((ledger) => ledger.summaries.get(id)).find((one) => one && (!status || one.status === status)),
      textsOf: ({ goal, reason, template, chain_id }) => [goal, reason, template, chain_id],
    },
    paging,
  );
  return inSlices(node, page, options);
}

async function steerStuckStep(
  node: Service,
  type: 'retry' | 'skip',
  { step_id, chain_id, maxMemoBytes }: InputOf<'retryStep'>,
): Promise<Chain> {
  const find = async (): Promise<Place | undefined> => {
    const failed = (await listChains(node, { status: 'failed' })).flatMap((one) => findChain(node, one.chain_id) ?? []);
    return onlyChainWith(node, step_id, type === 'skip' ? 'skippable' : 'stuck', failed);
  };
  const place = chain_id === undefined ? await lookFor(node, find) : await requireChain(node, chain_id);
  if (!place) throw new SocietyError('not_found', `No running or failed chain has a step "${step_id}".`);
  const step = place.doc.state.graph.get(step_id);
  return steer(node, place, { type, step: step_id, grant: step ? place.doc.state.step(step).grant : 0 }, maxMemoBytes);
}

/** A run names its cycle before that starts, and the mission may end first. */
function refuseIfNeverStarted({ rooms }: Service, id: string): void {
  const { log = '', name } = parseDocId(id) ?? {};
  for (const { ledger } of rooms.all) {
    const course = ledger.mission(log)?.state.course;
    if (course?.ended_at !== undefined && Number(name) > course.cycle)
      throw new SocietyError('not_found', `${id} never started, since its mission ended: ${course.ending?.reason}`);
  }
}

export const chainCalls = {
  getChain: async (node, { chain_id, maxMemoBytes }) => viewOf(node, await requireChain(node, chain_id), maxMemoBytes),
  listChains,

  async searchChains(node, { room, ...wanted }, options) {
    const rooms = roomsMeant(node, room);
    const index = (await Promise.all(rooms.map(({ ledger }) => ledger.summaries.chainIndex()))).flat();
    const summaryOf = (id: string) => rooms.map(({ ledger }) => ledger.summaries.get(id)).find(Boolean);
    const whole = (id: string) => {
      const summary = summaryOf(id);
      return summary && listedChain(summary);
    };
    const read = (id: string) => {
      const summary = summaryOf(id);
      const place = summary && !hasEnded(summary) ? findChain(node, id) : undefined;
      return summary && { ...summary, stuck: place && whyStuck(place.room, place.doc, node.clock.now()) };
    };
    return inSlices(node, search({ index, whole, read }, wanted), options);
  },

  async waitForChain(node, { chain_id, timeoutMs, maxMemoBytes }, { signal }) {
    const ended = (): Chain | undefined => {
      const place = findChain(node, chain_id);
      if (!place) refuseIfPruned(node, chain_id);
      if (!place) refuseIfUnsupported(node.rooms.all, chain_id);
      if (!place) refuseIfNeverStarted(node, chain_id);
      return place?.doc.state.finished ? viewOf(node, place, maxMemoBytes) : undefined;
    };
    if (!parseDocId(chain_id) && timeoutMs === undefined) {
      throw new SocietyError(
        'invalid_input',
        `chain_id: "${chain_id}" is not the ID of a chain, so the wait would never end.`,
      );
    }
    const chain = await node.watch.until(chain_id, ended, { timeoutMs, signal });
    if (chain) return chain;
    const place = findChain(node, chain_id);
    const why = place ? whyUnfinished(viewOf(node, place, 0)) : 'This node has not heard of it. Check its ID and room.';
    throw new SocietyError('timeout', `${chain_id} had not ended after ${timeoutMs} ms. ${why}`);
  },

  cancelChain: async (node, { chain_id, reason, maxMemoBytes }) =>
    steer(node, await requireChain(node, chain_id), { type: 'cancel', reason }, maxMemoBytes),
  async signalChain(node, { chain_id, name, data, key }) {
    const { room, doc } = await requireChain(node, chain_id);
    const content = data === undefined ? undefined : room.ledger.blobs.putText(valueText('data', data));
    return room.submit('act', doc, { type: 'signal', name, data: content, key });
  },
  retryStep: (node, input) => steerStuckStep(node, 'retry', input),
  skipStep: (node, input) => steerStuckStep(node, 'skip', input),

  listTemplates: (node) =>
    templatesOf(node).map(({ name, description }) => ({ name, description, steps: planFrom(node, {}, name).steps })),
} satisfies Partial<Calls>;
