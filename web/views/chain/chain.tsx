import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { counted } from '../../../src/protocol/counted.js';
import { describeLimits, spentText } from '../../../src/views/spent-text.js';
import { Agent } from '../../ui/agent.js';
import { Loaded, Page, Problem } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { Status } from '../../ui/status.js';
import { duration, Time } from '../../ui/time.js';
import { Params } from '../../ui/value.js';
import { Cancel, useMayControl } from './controls.js';
import { Finder, matcherOf, type Search } from './finder.js';
import { Graph } from './graph.js';
import { Levels } from './levels.js';
import { type LiveChain, useLiveChain } from './live-chain.js';
import { StepPanel } from './step-panel.js';
import { hasEnded, isDone } from './steps.js';
import { useReview } from './use-review.js';
import './chain.css';

const TITLE_CHARS = 1_000;
/** The reasons that block a whole chain. They are shown at the top, so that nobody has to open a step to find them. */
const CHAIN_WIDE = ['paused', 'budget', 'recovering', 'no_majority', 'leader_offline', 'set_aside'];

interface Props {
  chain: LiveChain;
  openId?: string;
  setOpenId(stepId?: string): void;
}

function Summary({ chain }: { chain: LiveChain }): VNode {
  const { status, steps, leader, created_at, ended_at, mission_id, cycle, reason, rerun_of, args } = chain;
  const hold = steps.find(({ waiting }) => waiting && CHAIN_WIDE.includes(waiting.reason))?.waiting;
  return (
    <>
      <p class="row chain-summary">
        <Status status={status} />
        <span>
          {steps.filter(isDone).length.toLocaleString('en')} of {counted(steps.length, 'step')} done
          {ended_at !== undefined && ` in ${duration(ended_at - created_at)}`}
        </span>
        <span class="muted">
          Started <Time at={created_at} />, led by <Agent did={leader} />
        </span>
        {spentText(chain) && <span class="muted">Spent: {spentText(chain)}</span>}
        {describeLimits(chain.limits ?? {}).map((limit) => (
          <span key={limit} class="muted">
            Budget: {limit}
          </span>
        ))}
        {mission_id && <Link href={`/missions/${mission_id}`}>Cycle {cycle} of its mission</Link>}
        {rerun_of && <Link href={`/chains/${rerun_of}`}>A rerun of an earlier chain</Link>}
      </p>
      <Params values={args} />
      {reason && <p class={status === 'failed' ? 'note bad' : 'note'}>{spelt(reason)}</p>}
      {hold && <p class="note wait">{spelt(hold.detail)}</p>}
    </>
  );
}

function LoadedChain({ chain, openId, setOpenId }: Props): VNode {
  const [search, setSearch] = useState<Search>({ text: '' });
  const [parentId, setParentId] = useState<string>();
  const review = useReview(chain);
  const mayControl = useMayControl(chain);
  const opener = useRef<Element | null>(null);
  const stepOf = (id = '') => chain.steps[chain.places.get(id) ?? -1];
  const step = stepOf(openId);
  const matches = matcherOf(search);
  const heldId = review.held?.step_id;

  function open(stepId: string): void {
    if (!document.activeElement?.closest('.step-panel')) opener.current = document.activeElement;
    setOpenId(stepId);
    setParentId(stepOf(stepId)?.parent);
  }
  function close(): void {
    setOpenId(undefined);
    if (opener.current instanceof HTMLElement) opener.current.focus();
  }

  return (
    <Page
      title={spelt(chain.goal.slice(0, TITLE_CHARS))}
      actions={mayControl && !hasEnded(chain) && <Cancel chain_id={chain.chain_id} />}
    >
      <Summary chain={chain} />
      {heldId !== undefined && heldId !== openId && (
        <p class="note wait">
          You hold the review <code>{spelt(heldId)}</code>.{' '}
          <button type="button" class="chip" onClick={() => open(heldId)}>
            Go back to it
          </button>
        </p>
      )}
      <Finder steps={chain.steps} search={search} onSearch={setSearch} onOpen={open} />
      {parentId !== undefined && <Levels parentId={parentId} stepOf={stepOf} onShow={setParentId} />}
      <div class="chain-body">
        <Graph
          steps={chain.steps}
          parentId={parentId}
          openId={openId}
          isDimmed={(other) => !matches(other)}
          onOpen={open}
        />
        {step && (
          <StepPanel
            key={openId}
            chain={chain}
            step={step}
            review={review}
            mayControl={mayControl}
            onOpen={open}
            onShowInside={() => setParentId(openId)}
            onClose={close}
          />
        )}
      </div>
    </Page>
  );
}

function FollowedChain({ id }: { id: string }): VNode {
  const [openId, setOpenId] = useState<string>();
  const query = useLiveChain(id, openId);
  if (query.error && !query.data) {
    return (
      <Page title="Chain">
        <Problem error={query.error} />
      </Page>
    );
  }
  return (
    <Loaded query={query}>{(chain) => <LoadedChain chain={chain} openId={openId} setOpenId={setOpenId} />}</Loaded>
  );
}

/** One chain, live. Nothing carries over when `id` changes. */
export function ChainView({ id }: { id: string }): VNode {
  return <FollowedChain key={id} id={id} />;
}
