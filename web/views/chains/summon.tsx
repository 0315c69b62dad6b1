import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Link, useLocation } from 'wouter-preact';
import { useAction } from '../../api/action.js';
import { call, type Output } from '../../api/client.js';
import { Field, TemplatePicker, Warnings } from '../../ui/form.js';
import { Page, Problem } from '../../ui/page.js';
import { useRoomPicker } from '../../ui/room-picker.js';
import { forgetPlaceInList } from './list.js';
import { ParamFields } from './param-fields.js';
import './summon.css';

const EXAMPLE_PLAN = `[
  { "step_id": "draft", "description": "Write the release notes." },
  { "step_id": "check", "description": "Check each claim.", "kind": "review", "depends_on": ["draft"] }
]`;

function StartedWithWarnings({ chain: { chain_id, warnings } }: { chain: Output<'summon'> }): VNode {
  const actions = useRef<HTMLDivElement>(null);
  // The focused button has disappeared with the form, so the focus has to be moved.
  useEffect(() => actions.current?.querySelector('a')?.focus(), []);
  return (
    <section class="card summon">
      <h2>The chain has started, but may have to wait</h2>
      <Warnings warnings={warnings} />
      <div class="row" ref={actions}>
        <Link class="button primary" href={`/chains/${chain_id}`} replace>
          Watch the chain
        </Link>
        <Link href="/chains">All chains</Link>
      </div>
    </section>
  );
}

function SummonForm({ onStarted }: { onStarted(chain: Output<'summon'>): void }): VNode {
  const { room, picker } = useRoomPicker();
  const [goal, setGoal] = useState('');
  const [template, setTemplate] = useState('simple_task');
  const [pasted, setPasted] = useState('');
  const [values, setValues] = useState<Record<string, string>>({});
  const isPasting = template === '';
  const summon = useAction(async () => {
    const plan = isPasting ? await call('readPlan', { text: pasted, goal: goal.trim(), values }) : { goal, template };
    onStarted(await call('summon', { ...plan, room }));
  });
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!summon.isBusy) void summon.run();
  };

  return (
    <form class="card summon" onSubmit={submit}>
      <Field label="Goal" hint={`Every agent sees it.${isPasting ? " Leave it empty to use the plan's own." : ''}`}>
        <textarea rows={3} required={!isPasting} value={goal} onInput={(event) => setGoal(event.currentTarget.value)} />
      </Field>
      {picker}
      <TemplatePicker value={template} onChange={setTemplate} none="None: paste a plan" />
      {isPasting && (
        <Field label="Plan" hint="A list of steps, or a whole plan file, in YAML or JSON.">
          <textarea
            class="plan"
            rows={10}
            required
            spellcheck={false}
            placeholder={EXAMPLE_PLAN}
            value={pasted}
            onInput={(event) => setPasted(event.currentTarget.value)}
          />
        </Field>
      )}
      {isPasting && <ParamFields text={pasted} onChange={setValues} />}
      <Problem error={summon.error} />
      <div class="row">
        <button type="submit" class="primary" aria-disabled={summon.isBusy}>
          {summon.isBusy ? 'Summoning…' : 'Summon'}
        </button>
        <Link href="/chains">Cancel</Link>
      </div>
    </form>
  );
}

export function Summon(): VNode {
  const [, navigate] = useLocation();
  const [started, setStarted] = useState<Output<'summon'>>();
  useEffect(() => {
    if (!started) return;
    forgetPlaceInList();
    if (started.warnings.length === 0) navigate(`/chains/${started.chain_id}`, { replace: true });
  }, [started, navigate]);
  return (
    <Page title="Summon a chain">
      {!started && <SummonForm onStarted={setStarted} />}
      {started && started.warnings.length > 0 && <StartedWithWarnings chain={started} />}
    </Page>
  );
}
