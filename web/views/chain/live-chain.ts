/** Keeps a chain up to date from its events, and refetches it only for what events do not carry. */
import { useEffect, useRef, useState } from 'preact/hooks';
import type { EventOf } from '../../../src/operations/events.js';
import type { Chain } from '../../../src/operations/shapes.js';
import { StepTree } from '../../../src/views/step-tree.js';
import { call } from '../../api/client.js';
import { type EventMessage, onEvent } from '../../api/live.js';
import type { Query } from '../../api/query.js';
import { hasEnded, type ShownStep } from './steps.js';

const BATCH_MS = 200;
/** Up to this size, asking again costs too little to be worth avoiding. */
const CHEAP_STEPS = 200;
/** Why a step waits can change with no event, as when an agent leaves. */
const QUIET_MS = 3_000;
const QUIET_MS_PER_STEP = 2;
/** While a large chain keeps growing, its new steps are fetched no more often than this. */
const GROWTH_MS_PER_STEP = 0.5;
const GAP_PER_MS_TAKEN = 4;
/** A larger memo is fetched when its step is opened. The longest chain fits in one answer with memos of this size. */
const maxMemoBytes = 16 * 1024;

export interface LiveChain extends Chain {
  steps: ShownStep[];
  /** Where each step is in `steps`. It is the same object until the chain grows. */
  places: ReadonlyMap<string, number>;
}

function withChildren(steps: ShownStep[]): ShownStep[] {
  const tree = new StepTree(steps);
  return steps.map((step) => {
    const children = tree.childrenOf(step).length;
    if (children === 0) return step;
    return { ...step, children, counts: step.for_each === undefined ? undefined : tree.countsOf(step) };
  });
}

function withEvents(chain: LiveChain, events: Iterable<EventOf<'step'>>): LiveChain {
  const steps = [...chain.steps];
  for (const { step_id, status, skip_cause, assigned_to, attempts, children } of events) {
    const at = chain.places.get(step_id) ?? -1;
    const step = steps[at];
    if (!step || (step.status === status && step.attempts === attempts)) continue;
    steps[at] = { ...step, status, skip_cause, assigned_to, attempts, children, waiting: undefined, reason: undefined };
  }
  return { ...chain, steps: withChildren(steps) };
}

/** `openId` is the step whose details are on screen, and so must be kept fresh. */
export function useLiveChain(id: string, openId: string | undefined): Query<LiveChain> {
  const [answer, setAnswer] = useState<{ data?: LiveChain; error?: Error }>({});
  const shared = useRef({ openId, isBehind: false, refresh: () => {} }).current;
  shared.openId = openId;

  useEffect(() => {
    const ended = new AbortController();
    const { signal } = ended;
    /** The latest event of each step since the last request began, which its answer may or may not reflect. */
    const latestEvents = new Map<string, EventOf<'step'>>();
    const unshown = new Map<string, EventOf<'step'>>();
    let chain: LiveChain | undefined;
    let isWanted = true;
    let isAsking = false;
    let hasGrown = false;
    let askedAt = 0;
    let notBefore = 0;
    let updatedAt = 0;

    async function ask(): Promise<void> {
      const startedAt = performance.now();
      [isAsking, isWanted, hasGrown, shared.isBehind] = [true, false, false, false];
      askedAt = startedAt;
      try {
        latestEvents.clear();
        const fresh = await call('getChain', { chain_id: id, maxMemoBytes }, { signal });
        const places =
          chain?.steps.length === fresh.steps.length
            ? chain.places
            : new Map(fresh.steps.map(({ step_id }, at) => [step_id, at]));
        chain = withEvents({ ...fresh, places }, latestEvents.values());
        unshown.clear();
        setAnswer({ data: chain });
      } catch (error) {
        if (!signal.aborted) setAnswer({ data: chain, error: error as Error });
      }
      updatedAt = performance.now();
      notBefore = updatedAt + GAP_PER_MS_TAKEN * (updatedAt - startedAt);
      isAsking = false;
    }

    function tick(): void {
      if (chain && unshown.size > 0) {
        chain = withEvents(chain, unshown.values());
        unshown.clear();
        setAnswer({ data: chain });
      }
      const now = performance.now();
      const isQuiet = now - updatedAt > QUIET_MS + QUIET_MS_PER_STEP * (chain?.steps.length ?? 0);
      if (isQuiet && !document.hidden && !(chain && hasEnded(chain))) isWanted = true;
      if (hasGrown && now - askedAt > GROWTH_MS_PER_STEP * (chain?.steps.length ?? 0)) isWanted = true;
      if (isWanted && !isAsking && now >= notBefore) void ask();
    }

    function bearsOnOpenStep(stepId: string): boolean {
      const open = chain?.steps[chain.places.get(shared.openId ?? '') ?? -1];
      const moved = chain?.steps[chain.places.get(stepId) ?? -1];
      if (!open || !moved) return false;
      return open === moved || open.depends_on.includes(stepId) || Boolean(moved.reviews?.includes(open.step_id));
    }

    function handleEvent(event: EventMessage): void {
      if (event.type === 'hello') isWanted = true;
      else if (event.type === 'leader') isWanted ||= id.startsWith(event.id);
      else if (!('chain_id' in event) || event.chain_id !== id) return;
      else if (event.type !== 'step') isWanted = true;
      else {
        latestEvents.set(event.step_id, event);
        unshown.set(event.step_id, event);
        updatedAt = performance.now();
        shared.isBehind = true;
        hasGrown ||= event.children !== undefined && event.status === 'executing';
        isWanted ||= (chain !== undefined && chain.steps.length <= CHEAP_STEPS) || bearsOnOpenStep(event.step_id);
      }
    }

    shared.refresh = () => {
      isWanted = true;
      tick();
    };
    const stopListening = onEvent(handleEvent);
    const ticking = setInterval(tick, BATCH_MS);
    tick();
    return () => {
      ended.abort();
      stopListening();
      clearInterval(ticking);
    };
  }, [id, shared]);

  useEffect(() => {
    if (openId !== undefined && shared.isBehind) shared.refresh();
  }, [openId, shared]);

  return { ...answer, refresh: () => shared.refresh() };
}
