/** A step's output, attempt after attempt, from a cursor on. */
import { SocietyError } from '../../../errors.js';
import type { InputOf, OutputOf } from '../../../operations/table.js';
import { OUTPUT_LIMITS } from '../../../protocol/limits.js';
import { STEP_TESTS } from '../../../rules/chain/at-rest.js';
import { isLive } from '../../../rules/chain/attempts.js';
import { isSettled, parseGrantKey } from '../../../rules/chain/records.js';
import type { ChainState } from '../../../rules/chain/state.js';
import { AttemptReader } from '../attempt-reader.js';
import { type Calls, findChain, lookFor, requireChain, type Service } from '../service.js';
import { lastChainWithOpen, onlyChainWith } from '../step-lookup.js';
import type { Place } from '../work/open-steps.js';

/** A step that is named without its chain is also looked for in this many of the latest chains. */
const RECENT_CHAINS = 50;
/** The least time between two questions that a holder answers with nothing. */
const ASK_AGAIN_MS = 200;

type Page = OutputOf<'readStepOutput'>;

const outerIdsOf = (id: string): string[] => [...id.matchAll(/[[/]/g)].map(({ index }) => id.slice(0, index));

/** Whether the step is not there yet, but may be added under one that is. */
function mayBeAdded(chain: ChainState, id: string): boolean {
  const outer = chain.graph.get(outerIdsOf(id).findLast((one) => chain.graph.has(one)) ?? '');
  if (!outer || chain.finished || isSettled(chain.step(outer))) return false;
  return (
    outer.form === 'repeat' || ((outer.form !== 'agent' || outer.spec.expands === true) && !chain.hasStarted(outer))
  );
}

function hasEnded(chain: ChainState, id: string): boolean {
  const node = chain.graph.get(id);
  return node ? !STEP_TESTS.open(chain, node) : !mayBeAdded(chain, id);
}

/** Differs once anything has happened to the step that its follower must act on. */
function standingOf(chain: ChainState, id: string): string {
  const node = chain.graph.get(id);
  return `${hasEnded(chain, id)} ${node && [chain.step(node).grant, chain.lastAttempt(node)?.outcome]}`;
}

async function chainWith(node: Service, step: string): Promise<Place | undefined> {
  const found =
    onlyChainWith(node, step, 'open') ??
    lastChainWithOpen(node, outerIdsOf(step), ({ doc }) => mayBeAdded(doc.state, step));
  if (found) return found;
  const indexes = await Promise.all(node.rooms.all.map(({ ledger }) => ledger.summaries.chainIndex()));
  const newestFirst = indexes.flat().sort((a, b) => b.at - a.at);
  for (const { id } of newestFirst.slice(0, RECENT_CHAINS)) {
    const place = findChain(node, id);
    if (place?.doc.state.graph.has(step)) return place;
  }
  return undefined;
}

async function placeOf(node: Service, { step_id, chain_id, cursor }: InputOf<'readStepOutput'>): Promise<Place> {
  if (chain_id === undefined && cursor !== undefined)
    throw new SocietyError('invalid_input', 'cursor: give the chain_id that came with it too.');
  const find = async (): Promise<Place | undefined> => {
    if (chain_id === undefined) return chainWith(node, step_id);
    const place = await requireChain(node, chain_id);
    const { state } = place.doc;
    // A child that was waited for and never added has ended, and is no mistake.
    return cursor !== undefined || state.graph.has(step_id) || mayBeAdded(state, step_id) ? place : undefined;
  };
  const place = await lookFor(node, find);
  if (place) return place;
  const where = chain_id ? `${chain_id} has no` : 'No running or recent chain has a';
  throw new SocietyError('not_found', `${where} step "${step_id}".`);
}

/** All that there is to read now, up to a page. Only if that is nothing does it wait for a running attempt to write. */
async function readOn(
  node: Service,
  place: Place,
  { step_id, cursor = '0.0.0', waitMs }: InputOf<'readStepOutput'>,
  changed: Promise<unknown>,
): Promise<Page> {
  const chain = place.doc.state;
  const step = chain.graph.get(step_id);
  const page: Page = { chain_id: chain.id, output: [], cursor, state: hasEnded(chain, step_id) ? 'ended' : 'current' };
  const [reached = 0, reachedStart, offset = 0] = cursor.split('.').map(Number);
  const attempts = (step ? [...chain.attemptsAt(step)].reverse() : []).map(([key, record], at) => {
    const { grant } = parseGrantKey(key);
    return { attempt: at + 1, grant, record, mayWrite: step && isLive(chain, step, grant, record) };
  });

  let chars = 0;
  for (const { attempt, grant, record, mayWrite } of attempts.filter(({ grant }) => grant >= reached)) {
    if (chars >= OUTPUT_LIMITS.answerBytes) return { ...page, state: 'more' };
    const { agent, started_at } = record;
    const from = grant === reached && started_at === reachedStart ? offset : 0;
    const reader = new AttemptReader(node, place, { chain: chain.id, step: step_id, grant, started_at }, agent, from);
    await (mayWrite ? reader.readNext(chars > 0 ? 0 : waitMs, changed) : reader.readToEnd());
    if (reader.text !== '') page.output.push({ attempt, text: reader.text });
    chars += reader.text.length;
    page.cursor = mayWrite ? `${grant}.${started_at}.${reader.offset}` : `${grant + 1}.0.0`;
    if (mayWrite && reader.isBehind) page.state = 'more';
  }
  return page;
}

export const outputCalls = {
  async readStepOutput(node, input, { signal }) {
    const { clock, watch } = node;
    const { step_id } = input;
    const endsAt = clock.monotonic() + input.waitMs;
    const leftMs = (): number => Math.max(0, Math.ceil(endsAt - clock.monotonic()));
    const { id } = (await placeOf(node, input)).doc;
    const standing = (): string | undefined => {
      const place = findChain(node, id);
      return place && standingOf(place.doc.state, step_id);
    };

    for (let { cursor } = input; ; ) {
      const place = await requireChain(node, id);
      const [before, askedAt, round] = [standing(), clock.monotonic(), new AbortController()];
      const ending = signal ? AbortSignal.any([signal, round.signal]) : round.signal;
      const changed = watch.until(id, () => standing() !== before || undefined, { signal: ending });
      const failed = changed.then(() => new Promise<never>(() => {}));
      try {
        const waitMs = Math.min(leftMs(), OUTPUT_LIMITS.waitMs);
        const page = await Promise.race([readOn(node, place, { step_id, cursor, waitMs }, changed), failed]);
        if (page.output.length > 0 || page.state !== 'current') return page;
        cursor = page.cursor;
        if (standing() !== before) continue;
        if (leftMs() === 0) return page;
        const pauseMs = Math.min(leftMs(), askedAt + ASK_AGAIN_MS - clock.monotonic());
        if (pauseMs > 0) await Promise.race([changed, watch.pause(pauseMs, ending)]);
      } finally {
        round.abort();
      }
    }
  },
} satisfies Partial<Calls>;
