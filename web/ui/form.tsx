import { type ComponentChildren, cloneElement, type VNode } from 'preact';
import { useId } from 'preact/hooks';
import type { Warning } from '../../src/operations/shapes.js';
import type { Output } from '../api/client.js';
import { useQuery } from '../api/query.js';
import { Problem } from './page.js';
import { spelt } from './prose.js';
import './form.css';

type Template = Output<'listTemplates'>[number];

interface FieldProps {
  label: string;
  hint?: ComponentChildren;
  /** One input, select or textarea. */
  children: VNode;
}

/** The hint describes the control and is no part of its name, so a screen reader says the label first. */
export function Field({ label, hint, children }: FieldProps): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {cloneElement(children, { id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && (
        <small id={`${id}-hint`} class="muted">
          {hint}
        </small>
      )}
    </div>
  );
}

/** Shows the warnings of a chain or mission that was started despite them. */
export function Warnings({ warnings }: { warnings: readonly Warning[] }): VNode | null {
  if (warnings.length === 0) return null;
  return (
    <div class="stack" role="status">
      {warnings.map(({ code, message, remedy }) => (
        <div key={code + message} class="note wait">
          <p>{spelt(message)}</p>
          <p class="muted">{spelt(remedy)}</p>
        </div>
      ))}
    </div>
  );
}

function TemplateSteps({ steps }: Pick<Template, 'steps'>): VNode {
  return (
    <ol class="template-steps" aria-label="Steps of the template">
      {steps.map(({ step_id, kind, description, depends_on, action, requirements }) => (
        <li key={step_id}>
          <p class="row">
            <code>{step_id}</code>
            {kind !== 'task' && <span class="badge idle">{kind}</span>}
            {action && <span class="badge wait">action: {action}</span>}
            {depends_on.length > 0 && <small class="muted">after {depends_on.join(', ')}</small>}
            {requirements?.capabilities && <small class="muted">needs {requirements.capabilities.join(', ')}</small>}
          </p>
          <p class="muted summary" title={description}>
            {description}
          </p>
        </li>
      ))}
    </ol>
  );
}

interface TemplatePickerProps {
  /** A template's name, or '' for none. */
  value: string;
  onChange(name: string): void;
  /** What to call the choice of no template. Without it, there is no such choice. */
  none?: string;
}

/** The built-in plans, with the description and steps of the chosen one. */
export function TemplatePicker({ value, onChange, none }: TemplatePickerProps): VNode {
  const { data: templates = [], error } = useQuery('listTemplates', {});
  const chosen = templates.find(({ name }) => name === value);
  return (
    <div class="stack">
      <Field label="Template" hint={chosen?.description}>
        <select value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
          {none && <option value="">{none}</option>}
          {templates.map(({ name }) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </Field>
      {templates.length === 0 && <Problem error={error} />}
      {chosen && <TemplateSteps steps={chosen.steps} />}
    </div>
  );
}
