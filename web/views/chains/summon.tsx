import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Link, useLocation } from 'wouter-preact';
import { useAction } from '../../api/action.js';
import { ApiError, call, type Output } from '../../api/client.js';
import { useDraft } from '../../state/draft.js';
import { Field, Form, FormProblem, TemplatePicker, Warnings } from '../../ui/form.js';
import { Page } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { useRoomPicker, useRooms } from '../../ui/room-picker.js';
import { givenValues, ParamFields, type Values } from './param-fields.js';
import { type Plan, readText, usePastedPlan } from './summon-plan.js';
import { Preview } from './summon-preview.js';
import './summon.css';

const EXAMPLE_PLAN = `- step_id: draft
  description: Write the release notes.
- step_id: check
  description: Check each claim.
  kind: review
  depends_on: [draft]`;

function StartedWithWarnings({ chain: { chain_id, warnings } }: { chain: Output<'summon'> }): VNode {
  const actions = useRef<HTMLDivElement>(null);
  // The focused button has disappeared with the form, so the focus has to be moved.
  useEffect(() => actions.current?.querySelector('a')?.focus(), []);
  return (
    <section class="card summon">
      <h2>The chain has started, but may have to wait</h2>
      <Warnings id={chain_id} warnings={warnings} />
      <div class="row" ref={actions}>
        <Link class="button primary" href={`/chains/${chain_id}`} replace>
          Watch the chain
        </Link>
        <Link href="/chains">All chains</Link>
      </div>
    </section>
  );
}

const BLANK = { goal: '', room: '', template: 'simple_task', text: '', values: {} as Values };
type Draft = typeof BLANK;

/** Each fault is put under the path of the field that can mend it. */
async function pastedPlan({ text, goal, values }: Draft): Promise<Plan> {
  const { params = {} } = await readText(text).catch((error: Error) => {
    throw error instanceof ApiError && error.code === 'no_daemon' ? error : new Error(`text: ${error.message}`);
  });
  return call('readPlan', { text, goal: goal.trim(), values: givenValues(params, values) }).catch((error: Error) => {
    throw new Error(error.message.replace(/^line \d+: (?=goal: )/, ''));
  });
}

function SummonForm({ onStarted }: { onStarted(chain: Output<'summon'>): void }): VNode {
  const [draft, setDraft, clearDraft] = useDraft('summon', BLANK);
  const edit = (change: Partial<Draft>): void => setDraft({ ...draft, ...change });
  const { goal, template, text, values } = draft;
  const isPasting = template === '';
  const rooms = useRooms();
  const { plan, fault } = usePastedPlan(isPasting ? text : '', rooms.map(({ room_id }) => room_id).join());
  const { params = {}, args } = plan ?? {};
  const named = fault ? undefined : rooms.find(({ name }) => name === plan?.room);
  const { room, picker } = useRoomPicker(
    [named?.room_id ?? draft.room, (chosen) => edit({ room: chosen })],
    named && 'The plan names its room.',
  );

  const [sent, setSent] = useState<Draft>();
  const summon = useAction(async () => {
    setSent(draft);
    // The text is read afresh, and a room that it names comes before the form's.
    const chain = await call('summon', { room, ...(isPasting ? await pastedPlan(draft) : { goal, template }) });
    clearDraft();
    onStarted(chain);
  });
  const error = sent === draft ? summon.error : undefined;

  return (
    <Form class="card summon" error={error} onSubmit={() => summon.isBusy || summon.run()}>
      <Field
        label="Goal"
        path="goal"
        hint={`Every agent sees it.${isPasting ? " Leave it empty to use the plan's own." : ''}`}
      >
        <textarea
          rows={3}
          required={!isPasting}
          value={goal}
          onInput={(event) => edit({ goal: event.currentTarget.value })}
        />
      </Field>
      {picker}
      <TemplatePicker value={template} onChange={(name) => edit({ template: name })} none="None: paste a plan" />
      {isPasting && (
        <Field label="Plan" path="text steps" hint="A list of steps, or a whole plan file, in YAML or JSON.">
          <textarea
            class="plan"
            rows={10}
            required
            spellcheck={false}
            placeholder={EXAMPLE_PLAN}
            value={text}
            onInput={(event) => edit({ text: event.currentTarget.value })}
          />
        </Field>
      )}
      {fault && !error && <p class="note wait plan-fault">{spelt(fault.message)}</p>}
      <ParamFields params={params} args={args} values={values} onChange={(typed) => edit({ values: typed })} />
      {!fault && <Preview plan={isPasting ? (plan ?? {}) : { template }} />}
      <FormProblem />
      <div class="row">
        <button type="submit" class="primary" aria-disabled={summon.isBusy}>
          {summon.isBusy ? 'Summoning…' : 'Summon'}
        </button>
        <Link href="/chains">Back</Link>
        {JSON.stringify(draft) !== JSON.stringify(BLANK) && (
          <button type="button" onClick={clearDraft}>
            Clear the form
          </button>
        )}
      </div>
    </Form>
  );
}

export function Summon(): VNode {
  const [, navigate] = useLocation();
  const [started, setStarted] = useState<Output<'summon'>>();
  useEffect(() => {
    if (!started) return;
    if (started.warnings.length === 0) navigate(`/chains/${started.chain_id}`, { replace: true });
  }, [started, navigate]);
  return (
    <Page title="Summon a chain">
      {!started && <SummonForm onStarted={setStarted} />}
      {started && started.warnings.length > 0 && <StartedWithWarnings chain={started} />}
    </Page>
  );
}
