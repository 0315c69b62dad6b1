/** The parts of the form. Each control's `name` is read in `form-values.ts`. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { DURATION_FORMS } from '../../../src/duration.js';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { Field } from '../../ui/form.js';
import { browserZone } from './form-values.js';
import { dayName, WEEK } from './wording.js';

const POLICIES: Record<MissionInfo['policy'], string> = {
  advisory: 'Every step waits for approval.',
  semiautonomous: 'Actions such as publish wait for approval. It asks at its budget, and when a step keeps failing.',
  autonomous: 'Only actions that you gate wait for approval. It ends at its budget.',
};

export function CadenceFields(): VNode {
  const [kind, setKind] = useState('interval');
  return (
    <div class="side-by-side">
      <Field label="Cadence">
        <select value={kind} onChange={({ currentTarget }) => setKind(currentTarget.value)}>
          <option value="interval">At an interval</option>
          <option value="cron">On a cron line</option>
        </select>
      </Field>
      {kind === 'interval' ? (
        <Field key="interval" label="Interval" hint={`From start to start, ${DURATION_FORMS}.`}>
          <input name="interval" required defaultValue="1h" />
        </Field>
      ) : (
        <Field key="cron" label="Cron line" hint={`Minute, hour, day, month and weekday, in ${browserZone()}.`}>
          <input name="cron" required defaultValue="0 9 * * mon-fri" />
        </Field>
      )}
    </div>
  );
}

export function PolicyFields(): VNode {
  return (
    <fieldset>
      <legend>Policy</legend>
      {Object.entries(POLICIES).map(([policy, meaning]) => (
        <label key={policy} class="choice">
          <input type="radio" name="policy" value={policy} defaultChecked={policy === 'semiautonomous'} />
          <span>
            {policy} <small class="muted">{meaning}</small>
          </span>
        </label>
      ))}
    </fieldset>
  );
}

export function LimitFields(): VNode {
  return (
    <div class="side-by-side">
      <Field label="Max cycles">
        <input name="maxCycles" type="number" min="1" placeholder="No limit" />
      </Field>
      <Field label="Max steps" hint="Without this or a last cycle, it asks after every 1,000.">
        <input name="maxSteps" type="number" min="1" />
      </Field>
      <Field label="Max cost (US$)">
        <input name="maxCost" type="number" min="0" step="any" placeholder="No limit" />
      </Field>
      <Field label="Max tokens">
        <input name="maxTokens" type="number" min="1" placeholder="No limit" />
      </Field>
    </div>
  );
}

export function WindowFields(): VNode {
  const [hasWindow, setHasWindow] = useState(false);
  return (
    <>
      <label class="choice">
        <input type="checkbox" checked={hasWindow} onChange={() => setHasWindow(!hasWindow)} />
        Work only at certain hours
      </label>
      {hasWindow && (
        <>
          <fieldset>
            <legend>Days</legend>
            <div class="row">
              {WEEK.map((day) => (
                <label key={day} class="choice">
                  <input type="checkbox" name="day" value={day} defaultChecked />
                  {dayName(day)}
                </label>
              ))}
            </div>
          </fieldset>
          <div class="side-by-side">
            <Field label="Opens" hint={`In ${browserZone()}.`}>
              <input name="startTime" type="time" required defaultValue="09:00" />
            </Field>
            <Field label="Closes" hint="An earlier time means the next day.">
              <input name="endTime" type="time" required defaultValue="17:00" />
            </Field>
          </div>
        </>
      )}
    </>
  );
}

export function RareFields(): VNode {
  return (
    <details>
      <summary>More options</summary>
      <div class="stack">
        <Field label="Hypotheses to start with" hint="One on each line.">
          <textarea name="hypotheses" rows={2} />
        </Field>
        <Field
          label="Gated actions"
          hint="The actions that need approval, with commas between. Default: as the policy says."
        >
          <input name="approvalGates" />
        </Field>
        <Field label="Approvers" hint="Their DIDs, with commas between. Default: this node.">
          <input name="approvers" />
        </Field>
        <label class="choice">
          <input type="checkbox" name="allowSelfReview" />
          Let an agent review its own work
        </label>
      </div>
    </details>
  );
}
