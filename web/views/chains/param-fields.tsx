import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { call, type Output } from '../../api/client.js';
import { Field } from '../../ui/form.js';
import { spelt } from '../../ui/prose.js';

const TYPING_MS = 300;

interface Props {
  /** The pasted plan. */
  text: string;
  /** Called with what was typed for the parameters that the plan now has. The daemon reads each by its schema. */
  onChange(values: Record<string, string>): void;
}

function hintOf({ description, type, enum: choices }: Record<string, unknown>): string {
  const kind = Array.isArray(choices)
    ? `one of ${choices.map((one) => JSON.stringify(one)).join(', ')}`
    : [type ?? []].flat().join(' or ');
  const form = type === 'array' || type === 'object' ? `${kind}, in JSON` : kind;
  return spelt([description, form && `(${form})`].filter(Boolean).join(' '));
}

/** A field for each parameter of a pasted plan. An empty one leaves the plan's own value. */
export function ParamFields({ text, onChange }: Props): VNode {
  const [{ params = {}, args = {} }, setPlan] = useState<Partial<Output<'readPlan'>>>({});
  const [typed, setTyped] = useState(new Map<string, string>());
  const names = Object.keys(params);

  useEffect(() => {
    const outdated = new AbortController();
    // Any goal will do here. A fault in the plan is told when it is summoned, and not while it is being typed.
    const read = () => call('readPlan', { text, goal: 'any' }, { signal: outdated.signal }).then(setPlan, () => {});
    const timer = text === '' ? undefined : setTimeout(read, TYPING_MS);
    return () => {
      clearTimeout(timer);
      outdated.abort();
    };
  }, [text]);
  // Before the next key is handled, which may be the Enter that summons.
  useLayoutEffect(
    () => onChange(Object.fromEntries([...typed].filter(([name, value]) => value !== '' && names.includes(name)))),
    [typed, names.join()],
  );

  return (
    <>
      {Object.entries(params).map(([name, schema]) => {
        const given = Object.hasOwn(args, name) ? args[name] : schema.default;
        return (
          <Field key={name} label={name} hint={hintOf(schema)}>
            <input
              required={given === undefined}
              placeholder={typeof given === 'string' ? given : JSON.stringify(given)}
              value={typed.get(name) ?? ''}
              onInput={({ currentTarget }) => setTyped(new Map(typed).set(name, currentTarget.value))}
            />
          </Field>
        );
      })}
    </>
  );
}
