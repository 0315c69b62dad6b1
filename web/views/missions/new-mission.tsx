import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { LIMITS } from '../../../src/protocol/limits.js';
import { useAction } from '../../api/action.js';
import { call, type Output } from '../../api/client.js';
import { useDraft } from '../../state/draft.js';
import { Field, Form, FormProblem, TemplatePicker } from '../../ui/form.js';
import { Page } from '../../ui/page.js';
import { useRoomPicker } from '../../ui/room-picker.js';
import {
  bound,
  CadenceFields,
  type FormState,
  GateFields,
  LimitFields,
  PolicyFields,
  Tick,
  WindowFields,
} from './form-fields.js';
import { newValues, specOf } from './form-values.js';

export function NewMission({ onCreated }: { onCreated(mission: Output<'createMission'>): void }): VNode {
  const [values, setValues, discard] = useDraft('new-mission', newValues());
  const form: FormState = { values, change: (changed) => setValues({ ...values, ...changed }) };
  const { room, picker } = useRoomPicker([values.room, (chosen) => form.change({ room: chosen })]);
  const buttons = useRef<HTMLDivElement>(null);
  const create = useAction(async () => {
    const mission = await call('createMission', { ...specOf(values), room });
    discard();
    // A planner can take a while, and whoever has gone elsewhere meanwhile should stay there.
    if (buttons.current) onCreated(mission);
  });
  return (
    <Page title="New mission">
      <Form class="card mission-form" error={create.error} onSubmit={() => create.isBusy || create.run()}>
        <Field label="Goal" path="goal">
          <textarea required rows={3} placeholder="What should each cycle work toward?" {...bound(form, 'goal')} />
        </Field>
        <Field label="Name (optional)" path="name">
          <input maxLength={LIMITS.nameChars} autocomplete="off" {...bound(form, 'name')} />
        </Field>
        {picker}
        <TemplatePicker
          value={values.template}
          onChange={(template) => form.change({ template })}
          none="Default: the planner, or else mission_cycle"
        />
        <CadenceFields {...form} />
        <WindowFields {...form} />
        <PolicyFields {...form} />
        <LimitFields {...form} />
        <details>
          <summary>More options</summary>
          <div class="stack">
            <Field label="Hypotheses to start with" path="hypotheses" hint="One on each line.">
              <textarea rows={2} {...bound(form, 'hypotheses')} />
            </Field>
            <GateFields {...form} />
            <Field label="Approvers" path="approvers" hint="Their DIDs. With none, this node approves.">
              <textarea rows={2} {...bound(form, 'approvers')} />
            </Field>
            <Tick form={form} name="allowSelfReview">
              Let an agent review its own work
            </Tick>
          </div>
        </details>
        <FormProblem />
        <div ref={buttons} class="row">
          <button type="submit" class="primary" aria-disabled={create.isBusy}>
            {create.isBusy ? 'Creating…' : 'Create mission'}
          </button>
          <Link href="/missions" class="button" onClick={discard}>
            Discard
          </Link>
        </div>
      </Form>
    </Page>
  );
}
