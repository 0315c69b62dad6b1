/** The ways to get a stuck step going again. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { Problem } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { SkipPreview } from './skip-preview.js';
import { useControls } from './use-controls.js';

export function RetryOrSkip({ chain_id, step_id }: { chain_id: string; step_id: string }): VNode | null {
  const step = useControls(chain_id, step_id)?.step;
  const [isSkipping, setSkipping] = useState(false);
  const retry = useAction(() => call('retryStep', { chain_id, step_id, maxMemoBytes: 0 }));
  if (!step) return null;
  if (!step.skip.allowed) return <p class="muted">{spelt(step.skip.reason ?? '')}</p>;
  return (
    <>
      <div class="row">
        {step.retry.allowed && (
          <button type="button" class="primary" disabled={retry.isBusy} onClick={() => retry.run()}>
            Retry
          </button>
        )}
        <button type="button" aria-expanded={isSkipping} onClick={() => setSkipping(!isSkipping)}>
          Skip…
        </button>
      </div>
      <Problem error={retry.error} />
      {isSkipping && <SkipPreview chain_id={chain_id} step_id={step_id} onClose={() => setSkipping(false)} />}
    </>
  );
}
