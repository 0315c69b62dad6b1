import { type ComponentChildren, cloneElement, createContext, type VNode } from 'preact';
import { useContext, useId, useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { Warning } from '../../src/operations/shapes.js';
import type { Output } from '../api/client.js';
import { useQuery } from '../api/query.js';
import { type Faults, faultsIn } from './form-faults.js';
import { Problem } from './page.js';
import { spelt } from './prose.js';
import './form.css';

type Template = Output<'listTemplates'>[number];

const FormContext = createContext<Faults & { labels: Map<string, string> }>({ labels: new Map(), ofFields: new Map() });

interface FormProps {
  /** Of the last submission. Each part of it is shown under its field, and the rest in `FormProblem`. */
  error?: Error;
  onSubmit(): unknown;
  class?: string;
  'aria-label'?: string;
  children: ComponentChildren;
}

export function Form({ error, onSubmit, children, ...attributes }: FormProps): VNode {
  const form = useRef<HTMLFormElement>(null);
  const labels = useRef(new Map<string, string>()).current;
  const context = useMemo(() => ({ labels, ...faultsIn(error?.message ?? '', labels) }), [error, labels]);
  useLayoutEffect(() => {
    const faulty = [...(form.current?.querySelectorAll<HTMLElement>('[aria-invalid=true]') ?? [])];
    for (const control of faulty) control.closest('details')?.setAttribute('open', '');
    faulty[0]?.focus();
  }, [error]);
  return (
    <form
      ref={form}
      {...attributes}
      onSubmit={(event) => {
        event.preventDefault();
        void onSubmit();
      }}
    >
      <FormContext.Provider value={context}>{children}</FormContext.Provider>
    </form>
  );
}

/** The part of a form's error that concerns no one field. It goes beside the submit button. */
export function FormProblem(): VNode {
  const { rest } = useContext(FormContext);
  return <Problem error={rest === undefined ? undefined : new Error(rest)} />;
}

/** What the enclosing `Form` has been told is wrong with a field. `path` is as for `Field`. */
export function useFault(label: string, path = ''): string | undefined {
  const { labels, ofFields } = useContext(FormContext);
  useLayoutEffect(() => {
    const paths = path.split(' ').filter(Boolean);
    for (const one of paths) labels.set(one, label);
    return () => {
      for (const one of paths) if (labels.get(one) === label) labels.delete(one);
    };
  }, [labels, label, path]);
  return ofFields.get(label);
}

export function Fault({ id, text }: { id?: string; text?: string }): VNode | null {
  return text === undefined ? null : (
    <p id={id} class="fault bad" role="alert">
      {spelt(text)}
    </p>
  );
}

interface FieldProps {
  label: string;
  /** The input of the call that it fills, such as `budget.maxCost`. Several have spaces between them. */
  path?: string;
  hint?: ComponentChildren;
  /** One input, select or textarea. */
  children: VNode;
}

/** The hint describes the control and is no part of its name, so a screen reader says the label first. */
export function Field({ label, path, hint, children }: FieldProps): VNode {
  const id = useId();
  const fault = useFault(label, path);
  const described = [fault && `${id}-fault`, hint && `${id}-hint`].filter(Boolean).join(' ');
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {cloneElement(children, { id, 'aria-describedby': described || undefined, 'aria-invalid': fault && true })}
      <Fault id={`${id}-fault`} text={fault} />
      {hint && (
        <small id={`${id}-hint`} class="muted">
          {hint}
        </small>
      )}
    </div>
  );
}

/** The warnings that depend on who is in the room, which `getWarnings` gives as they stand. */
const OF_PRESENCE = ['missing_capability', 'missing_command', 'missing_repo', 'too_few_agents', 'no_majority'];
/** An agent can gain a capability with no event. */
const WARNINGS_REFRESH_MS = 3_000;

/** Shows the warnings of a chain or mission that was started despite them, for as long as they hold. */
export function Warnings({ id, warnings: given }: { id: string; warnings: readonly Warning[] }): VNode | null {
  const { data } = useQuery('getWarnings', { id }, { on: ({ type }) => type === 'peer', everyMs: WARNINGS_REFRESH_MS });
  const warnings = data ? [...data, ...given.filter(({ code }) => !OF_PRESENCE.includes(code))] : given;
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
      <Field label="Template" path="template" hint={chosen?.description}>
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
