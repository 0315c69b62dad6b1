import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { finalSteps } from '../../../src/views/final-steps.js';
import { setParams, useParam } from '../../state/address.js';
import { Loaded, Page, Problem } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { ActionButtons, ActionForm } from './chain-actions.js';
import { ChainResult } from './chain-result.js';
import { Finder, keepSearch, matcherOf, useSearch } from './finder.js';
import { Graph } from './graph.js';
import { Levels } from './levels.js';
import { type LiveChain, useLiveChain } from './live-chain.js';
import { StepPanel } from './step-panel.js';
import { Summary, titleOf } from './summary.js';
import { Timeline } from './timeline.js';
import { useControls } from './use-controls.js';
import { useReview } from './use-review.js';
import './chain.css';

const VIEWS = { result: 'Result', graph: 'Graph', timeline: 'Timeline' } as const;
type View = keyof typeof VIEWS;

function LoadedChain({ chain, openId }: { chain: LiveChain; openId?: string }): VNode {
  const stepOf = (id = '') => chain.steps[chain.places.get(id) ?? -1];
  const step = stepOf(openId);
  const search = useSearch();
  const [parentId, setParentId] = useState(step?.parent);
  useLayoutEffect(() => step && setParentId(step.parent), [step?.step_id]);
  const review = useReview(chain);
  const controls = useControls(chain.chain_id);
  const opener = useRef<Element | null>(null);
  const matches = matcherOf(search);
  const heldId = review.held?.step_id;

  const finals = useMemo(() => (chain.status === 'completed' ? finalSteps(chain) : undefined), [chain]);
  const views = (Object.keys(VIEWS) as View[]).filter((one) => one !== 'result' || finals);
  // A chain that ends while it is being watched does not take its graph away.
  const [opensOnResult] = useState(Boolean(finals?.length));
  const [named] = useParam('view');
  const isLookingForStep = openId !== undefined || search.text !== '' || search.status !== undefined;
  const view = views.find((one) => one === named) ?? (opensOnResult && !isLookingForStep ? 'result' : 'graph');
  const viewOfSteps = view === 'result' ? 'graph' : view;

  function open(stepId: string): void {
    if (!document.activeElement?.closest('.step-panel')) opener.current = document.activeElement;
    setParams({ step: stepId, view: named && viewOfSteps });
    setParentId(stepOf(stepId)?.parent);
  }
  function close(): void {
    setParams({ step: undefined, view: opensOnResult ? viewOfSteps : named });
    if (opener.current instanceof HTMLElement) opener.current.focus();
  }

  return (
    <Page title={spelt(titleOf(chain.goal))} actions={controls && <ActionButtons controls={controls} />}>
      <Summary chain={chain} />
      {controls && <ActionForm chain={chain} controls={controls} />}
      {heldId !== undefined && heldId !== openId && (
        <p class="note wait">
          You hold the review <code>{spelt(heldId)}</code>.{' '}
          <button type="button" class="chip" onClick={() => open(heldId)}>
            Go back to it
          </button>
        </p>
      )}
      {openId !== undefined && !step && (
        <p class="note wait">
          This chain has no step <code>{spelt(openId)}</code>.
        </p>
      )}
      <fieldset class="views" aria-label="View">
        {views.map((one) => (
          <button key={one} type="button" aria-pressed={one === view} onClick={() => setParams({ view: one })}>
            {VIEWS[one]}
          </button>
        ))}
      </fieldset>
      {view === 'result' && finals ? (
        <ChainResult finals={finals} onOpen={open} />
      ) : (
        <>
          {view === 'graph' && (
            <Finder
              steps={chain.steps}
              search={search}
              onSearch={(next) => keepSearch(next, opensOnResult ? viewOfSteps : named)}
              onOpen={open}
            />
          )}
          {view === 'graph' && parentId !== undefined && (
            <Levels parentId={parentId} stepOf={stepOf} onShow={setParentId} />
          )}
          <div class="chain-body">
            {view === 'timeline' ? (
              <Timeline chain={chain} onOpen={open} />
            ) : (
              <Graph
                steps={chain.steps}
                parentId={parentId}
                openId={openId}
                isDimmed={(other) => !matches(other)}
                onOpen={open}
                onUnfold={setParentId}
              />
            )}
            {step && (
              <StepPanel
                key={openId}
                chain={chain}
                step={step}
                review={review}
                mayRerun={controls?.rerun.allowed ?? false}
                onOpen={open}
                onShowInside={() => setParentId(openId)}
                onClose={close}
              />
            )}
          </div>
        </>
      )}
    </Page>
  );
}

function FollowedChain({ id }: { id: string }): VNode {
  const openId = useParam('step')[0] || undefined;
  const query = useLiveChain(id, openId);
  if (query.error && !query.data) {
    return (
      <Page title="Chain">
        <Problem error={query.error} />
      </Page>
    );
  }
  return <Loaded query={query}>{(chain) => <LoadedChain chain={chain} openId={openId} />}</Loaded>;
}

/** One chain, live. Nothing carries over when `id` changes. */
export function ChainView({ id }: { id: string }): VNode {
  return <FollowedChain key={id} id={id} />;
}
