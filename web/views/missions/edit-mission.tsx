import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { describeSpending } from '../../../src/views/spent-text.js';
import { useAction } from '../../api/action.js';
import { call, type Input, type Output } from '../../api/client.js';
import { useDraft } from '../../state/draft.js';
import { Field, Form, FormProblem, TemplatePicker } from '../../ui/form.js';
import { Loaded, Page } from '../../ui/page.js';
import { RoomName } from '../../ui/room-picker.js';
import { ParamFields } from '../chains/param-fields.js';
import { typedArgs } from '../chains/typed-args.js';
import {
  bound,
  CadenceFields,
  type FormState,
  GateFields,
  LimitFields,
  PolicyFields,
  WindowFields,
} from './form-fields.js';
import { changesOf, isSame, unlessEmpty, type Values, valuesOf } from './form-values.js';
import { isOutOfReach, useRights } from './rights.js';
import { useMission } from './use-mission.js';
import { titleOf } from './wording.js';

type Saved = (mission: Output<'updateMission'>) => void;
type Part = FormState & { mission: MissionInfo };

/** The draft holds only the fields that were changed, so the others follow the mission. */
function useEdits(mission: MissionInfo) {
  const present = valuesOf(mission);
  const none: Partial<Values> = {};
  const [{ edits, was }, setDraft, discard] = useDraft(`edit-mission:${mission.id}`, { edits: none, was: none });
  const namesIn = (some: Partial<Values>) => Object.keys(some) as (keyof Values)[];
  function change(changed: Partial<Values>): void {
    const [next, before] = [
      { ...edits, ...changed },
      { ...present, ...was },
    ];
    const names = namesIn(next).filter((name) => !isSame(next[name], present[name]));
    const only = (some: Partial<Values>) => Object.fromEntries(names.map((name) => [name, some[name]]));
    setDraft({ edits: only(next), was: only(before) });
  }
  const isOvertaken = namesIn(was).some((name) => ![was, edits].some((some) => isSame(some[name], present[name])));
  return { form: { values: { ...present, ...edits }, change }, present, isOvertaken, discard };
}

/** A new plan comes with its own parameters, so those of the plan before go. */
async function planChanges(mission: MissionInfo, values: Values): Promise<Partial<Input<'updateMission'>>> {
  if (values.template) return { params: null };
  if (values.plan.trim() === '') return { args: await typedArgs(mission.params ?? {}, values.args) };
  const plan = await call('readPlan', { text: values.plan, goal: mission.goal }).catch((error: Error) => {
    throw new Error(`steps: ${error.message}`);
  });
  if (plan.room !== undefined && plan.room !== mission.room)
    throw new Error('steps: it names another room, and a mission stays in the room where it began.');
  return {
    steps: plan.steps,
    template: plan.template,
    params: plan.params ?? null,
    args: plan.args,
    ...(plan.workspace && { workspace: plan.workspace }),
  };
}

function PlanFields({ mission, ...form }: Part): VNode {
  const { values, change } = form;
  const { params = {} } = mission;
  // A manual mission need not have a value for a required parameter.
  const leftToRuns = Object.entries(params).flatMap(([name, schema]) =>
    Object.hasOwn(schema as object, 'default') ? [] : [[name, 'Given by each run']],
  );
  return (
    <>
      <TemplatePicker
        value={values.template}
        onChange={(template) => change({ template })}
        none="Keep the present plan"
      />
      {!values.template && (
        <Field label="New plan" path="steps" hint="In YAML or JSON. Its steps and parameters replace the present ones.">
          <textarea rows={4} spellcheck={false} {...bound(form, 'plan')} />
        </Field>
      )}
      {!values.template && values.plan.trim() === '' && (
        <ParamFields
          params={params}
          args={{ ...Object.fromEntries(leftToRuns), ...mission.args }}
          values={values.args}
          onChange={(args) => change({ args })}
        />
      )}
      <div class="side-by-side">
        <Field label="Workspace" path="workspace" hint="The name of a repository that its steps work in.">
          <input {...bound(form, 'repo')} />
        </Field>
        <Field label="Base" path="workspace.base" hint="A branch, tag or commit.">
          <input disabled={values.repo === ''} {...bound(form, 'base')} />
        </Field>
      </div>
    </>
  );
}

function Rewording({ mission, values: { reworded }, change }: Part): VNode {
  return (
    <>
      {mission.hypotheses.map(({ id, statement }) => (
        <Field key={id} label={`Hypothesis ${id}`}>
          <input
            required
            value={Object.hasOwn(reworded, id) ? reworded[id] : statement}
            onInput={({ currentTarget: { value } }) => {
              const { [id]: _earlier, ...others } = reworded;
              change({ reworded: value === statement ? others : { ...others, [id]: value } });
            }}
          />
        </Field>
      ))}
    </>
  );
}

function whyNotEditable(mission: MissionInfo): string {
  if (mission.reason !== undefined || mission.endedAt !== undefined) return 'It has ended, and cannot be changed.';
  if (mission.fixedTerms) return 'An earlier release created it, so it cannot be changed here.';
  if (isOutOfReach(mission)) return 'Its leader is out of reach. Your changes are kept here until you can save them.';
  return 'Only its leader and approvers can change it.';
}

function EditForm({ mission, onSaved }: { mission: MissionInfo; onSaved: Saved }): VNode {
  const { id } = mission;
  const { form, present, isOvertaken, discard } = useEdits(mission);
  const { isApprover, mayEdit } = useRights(mission);
  const buttons = useRef<HTMLDivElement>(null);
  const save = useAction(async () => {
    const changes = unlessEmpty({ ...changesOf(form.values, present), ...(await planChanges(mission, form.values)) });
    if (!changes) throw new Error('Nothing has been changed.');
    const saved = await call('updateMission', { id, ...changes });
    discard();
    if (buttons.current) onSaved(saved);
  });
  return (
    <Form class="card mission-form" error={save.error} onSubmit={() => save.isBusy || save.run()}>
      <p class="muted">
        <Link href={`/missions/${id}`}>{titleOf(mission)}</Link>, in <RoomName id={mission.room} />. A goal, plan or
        hypothesis holds from the next cycle, and the rest at once.
      </p>
      {!mayEdit && <p class="note wait">{whyNotEditable(mission)}</p>}
      {mayEdit && !isApprover && (
        <p class="note idle">
          You lead it, but are no approver. You can set its cadence and hours, and make its limits, policy, gates and
          team stricter.
        </p>
      )}
      <fieldset class="stack" disabled={!isApprover}>
        <Field label="Goal" path="goal">
          <textarea required rows={3} {...bound(form, 'goal')} />
        </Field>
        <Field label="Hypotheses to add" path="hypotheses" hint="One on each line.">
          <textarea rows={2} {...bound(form, 'hypotheses')} />
        </Field>
        {mission.hypotheses.length > 0 && (
          <details>
            <summary>Reword a hypothesis</summary>
            <div class="stack">
              <Rewording mission={mission} {...form} />
            </div>
          </details>
        )}
      </fieldset>
      <CadenceFields {...form} />
      <WindowFields {...form} />
      <LimitFields {...form} />
      <small class="muted">
        Spent so far: {describeSpending(mission.spent)}. A limit counts what is spent, since its last renewal if it had
        one.
      </small>
      <PolicyFields {...form} />
      <details>
        <summary>Plan, gates, team and approvers</summary>
        <div class="stack">
          <fieldset class="stack" disabled={!isApprover}>
            <PlanFields mission={mission} {...form} />
          </fieldset>
          <GateFields {...form} />
          <Field label="Approvers" path="approvers" hint="Their DIDs, one on each line.">
            <textarea rows={2} disabled={!isApprover} {...bound(form, 'approvers')} />
          </Field>
        </div>
      </details>
      {isOvertaken && (
        <p class="note wait" role="status">
          Someone else has changed a field since you began to change it. Saving replaces their value with yours.
        </p>
      )}
      <FormProblem />
      <div ref={buttons} class="row">
        <button type="submit" class="primary" disabled={!mayEdit} aria-disabled={save.isBusy || !mayEdit}>
          {save.isBusy ? 'Saving…' : 'Save changes'}
        </button>
        <Link href={`/missions/${id}`} class="button" onClick={discard}>
          Discard
        </Link>
      </div>
    </Form>
  );
}

export function EditMission({ id, onSaved }: { id: string; onSaved: Saved }): VNode {
  const query = useMission(id);
  return (
    <Page title="Edit mission">
      <Loaded query={query}>{(mission) => <EditForm mission={mission} onSaved={onSaved} />}</Loaded>
    </Page>
  );
}
