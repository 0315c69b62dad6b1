/** The parts that the forms for a new mission and for editing one have in common. */
import type { ComponentChildren, VNode } from 'preact';
import { DURATION_FORMS } from '../../../src/duration.js';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { Fault, Field, useFault } from '../../ui/form.js';
import type { Values } from './form-values.js';
import { dayName, WEEK } from './wording.js';
import './form-fields.css';

const POLICIES: [MissionInfo['policy'], string][] = [
  ['advisory', 'Every step waits for approval.'],
  [
    'semiautonomous',
    'Actions such as publish wait for approval. It asks at its budget, and when a step keeps failing.',
  ],
  ['autonomous', 'Only actions that you gate wait for approval. It ends at its budget.'],
];

export interface FormState {
  values: Values;
  change(changed: Partial<Values>): void;
}

type Holding<Type> = { [Name in keyof Values]: Values[Name] extends Type ? Name : never }[keyof Values];

/** The attributes that tie a control to one of the form's texts. */
export function bound({ values, change }: FormState, name: Holding<string>) {
  return {
    value: values[name],
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => change({ [name]: currentTarget.value }),
  };
}

export function Tick(props: { form: FormState; name: Holding<boolean>; children: ComponentChildren }): VNode {
  const { values, change } = props.form;
  const { name, children } = props;
  return (
    <label class="choice">
      <input type="checkbox" checked={values[name]} onChange={() => change({ [name]: !values[name] })} />
      {children}
    </label>
  );
}

export function CadenceFields(form: FormState): VNode {
  const { cadence } = form.values;
  return (
    <div class="side-by-side">
      <Field label="Cadence" path="cadence">
        <select {...bound(form, 'cadence')}>
          <option value="interval">At an interval</option>
          <option value="cron">On a cron line</option>
          <option value="manual">Only when it is run</option>
        </select>
      </Field>
      {cadence === 'interval' && (
        <Field label="Interval" path="cadence.intervalMs" hint={`From start to start, ${DURATION_FORMS}.`}>
          <input required {...bound(form, 'interval')} />
        </Field>
      )}
      {cadence === 'cron' && (
        <>
          <Field label="Cron line" path="cadence.cron" hint="Minute, hour, day, month and weekday.">
            <input required {...bound(form, 'cron')} />
          </Field>
          <Field label="Time zone" path="cadence.timeZone">
            <input required {...bound(form, 'cronZone')} />
          </Field>
        </>
      )}
    </div>
  );
}

export function PolicyFields({ values, change }: FormState): VNode {
  return (
    <fieldset>
      <legend>Policy</legend>
      {POLICIES.map(([policy, meaning]) => (
        <label key={policy} class="choice">
          <input type="radio" name="policy" checked={policy === values.policy} onChange={() => change({ policy })} />
          <span>
            {policy} <small class="muted">{meaning}</small>
          </span>
        </label>
      ))}
    </fieldset>
  );
}

export function LimitFields(form: FormState): VNode {
  return (
    <div class="side-by-side">
      <Field label="Max cycles" path="maxCycles">
        <input type="number" placeholder="No limit" {...bound(form, 'maxCycles')} />
      </Field>
      <Field label="Max steps" path="budget.maxSteps" hint="Without this or a last cycle, it asks after every 1,000.">
        <input type="number" {...bound(form, 'maxSteps')} />
      </Field>
      <Field label="Max cost (US$)" path="budget.maxCost">
        <input type="number" step="any" placeholder="No limit" {...bound(form, 'maxCost')} />
      </Field>
      <Field label="Max tokens" path="budget.maxTokens">
        <input type="number" placeholder="No limit" {...bound(form, 'maxTokens')} />
      </Field>
    </div>
  );
}

function Days({ values: { days }, change }: FormState): VNode {
  const fault = useFault('Days', 'window.recurrence.daysOfWeek');
  const toggle = (day: number) => change({ days: WEEK.filter((one) => days.includes(one) !== (one === day)) });
  return (
    <fieldset>
      <legend>Days</legend>
      <div class="row">
        {WEEK.map((day) => (
          <label key={day} class="choice">
            <input
              type="checkbox"
              aria-invalid={fault ? true : undefined}
              checked={days.includes(day)}
              onChange={() => toggle(day)}
            />
            {dayName(day)}
          </label>
        ))}
      </div>
      <Fault text={fault} />
    </fieldset>
  );
}

export function WindowFields(form: FormState): VNode {
  return (
    <>
      <Tick form={form} name="hasWindow">
        Work only at certain hours
      </Tick>
      {form.values.hasWindow && (
        <>
          <Days {...form} />
          <div class="side-by-side">
            <Field label="Opens" path="window.recurrence.startTime">
              <input type="time" required {...bound(form, 'startTime')} />
            </Field>
            <Field label="Closes" path="window.recurrence.endTime" hint="An earlier time means the next day.">
              <input type="time" required {...bound(form, 'endTime')} />
            </Field>
            <Field label="Zone of these hours" path="window.timeZone">
              <input required {...bound(form, 'windowZone')} />
            </Field>
          </div>
          <div class="side-by-side wide">
            <Field label="From (optional)" path="window.startAt" hint="In your own time zone.">
              <input type="datetime-local" step="any" {...bound(form, 'startAt')} />
            </Field>
            <Field label="Until (optional)" path="window.endAt window" hint="The mission completes then.">
              <input type="datetime-local" step="any" {...bound(form, 'endAt')} />
            </Field>
          </div>
        </>
      )}
    </>
  );
}

export function GateFields(form: FormState): VNode {
  const { approvalGates, policy } = form.values;
  return (
    <>
      <Field
        label="Gated actions"
        path="approvalGates"
        hint="The actions that need approval, with commas between. With none, the policy decides."
      >
        <input {...bound(form, 'approvalGates')} />
      </Field>
      {approvalGates.trim() === '' && policy !== 'advisory' && (
        <Tick form={form} name="hasNoGates">
          Let every action run without approval
        </Tick>
      )}
      <Field label="Team" path="team" hint="The DIDs of the only agents who may take its steps. With none, any may.">
        <textarea rows={2} {...bound(form, 'team')} />
      </Field>
    </>
  );
}
