import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import { LIMITS } from '../../../src/protocol/limits.js';
import { useAction } from '../../api/action.js';
import { call, type Output } from '../../api/client.js';
import { Field, TemplatePicker } from '../../ui/form.js';
import { Page, Problem } from '../../ui/page.js';
import { useRoomPicker } from '../../ui/room-picker.js';
import { CadenceFields, LimitFields, PolicyFields, RareFields, WindowFields } from './form-fields.js';
import { specOf } from './form-values.js';
import './new-mission.css';

export function NewMission({ onCreated }: { onCreated(mission: Output<'createMission'>): void }): VNode {
  const { room, picker } = useRoomPicker();
  const [template, setTemplate] = useState('');
  const create = useAction(async (form: HTMLFormElement) => {
    const mission = await call('createMission', {
      ...specOf(new FormData(form)),
      room,
      template: template || undefined,
    });
    // A planner can take a while, and whoever has gone elsewhere meanwhile should stay there.
    if (form.isConnected) onCreated(mission);
  });
  return (
    <Page title="New mission">
      <form
        class="card mission-form"
        onSubmit={(event) => {
          event.preventDefault();
          if (!create.isBusy) void create.run(event.currentTarget);
        }}
      >
        <Field label="Goal">
          <textarea name="goal" required rows={3} placeholder="What should each cycle work toward?" />
        </Field>
        <Field label="Name (optional)">
          <input name="name" maxLength={LIMITS.nameChars} autocomplete="off" />
        </Field>
        {picker}
        <TemplatePicker value={template} onChange={setTemplate} none="Default: the planner, or else mission_cycle" />
        <CadenceFields />
        <WindowFields />
        <PolicyFields />
        <LimitFields />
        <RareFields />
        <Problem error={create.error} />
        <div class="row">
          <button type="submit" class="primary" aria-disabled={create.isBusy}>
            {create.isBusy ? 'Creating…' : 'Create mission'}
          </button>
          <Link href="/missions">Cancel</Link>
        </div>
      </form>
    </Page>
  );
}
