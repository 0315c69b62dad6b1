import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { useAction } from '../../api/action.js';
import { call, type Output } from '../../api/client.js';
import { navigate, useParam } from '../../state/address.js';
import { useDraft } from '../../state/draft.js';
import { Field, Form, FormProblem, Warnings } from '../../ui/form.js';
import { spelt } from '../../ui/prose.js';
import { ParamFields } from '../chains/param-fields.js';
import { typedArgs } from '../chains/typed-args.js';
import type { LiveChain } from './live-chain.js';

/** Any other step is chosen from its own panel. */
const MAX_CHOICES = 200;

export function Rerun({ chain, onClose }: { chain: LiveChain; onClose(): void }): VNode {
  const { chain_id, params = {}, steps } = chain;
  const [from, setFrom] = useParam('from');
  const [values, setValues, clear] = useDraft<Record<string, string>>(`rerun:${chain_id}`, {});
  const [warned, setWarned] = useState<Output<'rerunChain'>>();
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  const rerun = useAction(async () => {
    const args = await typedArgs(params, values);
    const started = await call('rerunChain', { chain_id, from: from || undefined, args });
    clear();
    if (started.warnings.length > 0) setWarned(started);
    else navigate(`/chains/${started.chain_id}`);
  });
  if (warned) {
    return (
      <div class="card">
        <Warnings id={warned.chain_id} warnings={warned.warnings} />
        <Link href={`/chains/${warned.chain_id}`}>Watch the new chain</Link>
      </div>
    );
  }

  const own = steps.filter(({ parent }) => parent === undefined).slice(0, MAX_CHOICES);
  const choices = new Set([...own.map(({ step_id }) => step_id), ...(from ? [from] : [])]);
  return (
    <Form class="card" aria-label="Run again" error={rerun.error} onSubmit={rerun.run}>
      <h2 ref={heading} tabIndex={-1}>
        Run it again
      </h2>
      <Field
        label="From step"
        path="from"
        hint="A new chain, led by this node, does this step again and all that follows it. It keeps the other completed results."
      >
        <select value={from} onChange={({ currentTarget }) => setFrom(currentTarget.value, { replace: true })}>
          <option value="">Only what was not completed</option>
          {[...choices].map((id) => (
            <option key={id} value={id}>
              {spelt(id)}
            </option>
          ))}
        </select>
      </Field>
      <ParamFields params={params} args={chain.args} values={values} onChange={setValues} />
      <FormProblem />
      <div class="row">
        <button type="submit" class="primary" disabled={rerun.isBusy}>
          Start the new chain
        </button>
        <button type="button" onClick={onClose}>
          Not now
        </button>
      </div>
    </Form>
  );
}
