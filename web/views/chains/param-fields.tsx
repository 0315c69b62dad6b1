import type { VNode } from 'preact';
import { Field } from '../../ui/form.js';
import { spelt } from '../../ui/prose.js';

type Schema = Record<string, unknown>;
/** A schema for each, though a chain types them only as JSON. */
export type Params = Record<string, unknown>;
/** Text for each parameter, which the daemon reads by its schema. */
export type Values = Record<string, string>;

interface Props {
  params: Params;
  /** The values that stand, in place of the defaults, for fields that are left empty. */
  args?: Record<string, unknown>;
  values: Values;
  onChange(values: Values): void;
}

const KINDS: Record<string, string> = {
  string: 'text',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list, in JSON',
  object: 'an object, in JSON',
};

const own = <Value,>(record: Record<string, Value>, name: string): Value | undefined =>
  Object.hasOwn(record, name) ? record[name] : undefined;
const textOf = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

/** What was typed for the parameters that a plan has. An empty field leaves the plan's own value. */
export const givenValues = (params: Params, values: Values): Values =>
  Object.fromEntries(Object.entries(values).filter(([name, text]) => text !== '' && Object.hasOwn(params, name)));

function choicesOf({ enum: choices, type }: Schema): string[] | undefined {
  if (Array.isArray(choices)) return choices.map(textOf);
  return type === 'boolean' ? ['true', 'false'] : undefined;
}

function hintOf(schema: Schema, given: unknown): string {
  const { description, type, minimum, maximum } = schema;
  const kinds = choicesOf(schema) ? [] : [type ?? []].flat().map((one) => own(KINDS, String(one)) ?? one);
  const rules = [
    kinds.join(' or '),
    minimum !== undefined && `at least ${minimum}`,
    maximum !== undefined && `at most ${maximum}`,
    given === undefined ? 'required' : 'optional',
  ];
  return spelt([description, `(${rules.filter(Boolean).join(', ')})`].filter(Boolean).join(' '));
}

function controlOf(schema: Schema, given: unknown, value: string, set: (text: string) => void): VNode {
  const shared = {
    required: given === undefined,
    value,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => set(currentTarget.value),
  };
  const placeholder = given === undefined ? undefined : spelt(textOf(given));
  const choices = choicesOf(schema);
  if (choices) {
    // A draft may hold a value that the plan no longer offers. It stays in sight, since it would be sent.
    const offered = [...new Set([...choices, value])].filter(Boolean);
    return (
      <select {...shared}>
        <option value="">{placeholder === undefined ? 'Choose one' : `Default: ${placeholder}`}</option>
        {offered.map((choice) => (
          <option key={choice} value={choice}>
            {spelt(choice)}
          </option>
        ))}
      </select>
    );
  }
  if (schema.type === 'array' || schema.type === 'object')
    return <textarea {...shared} class="plan" rows={2} spellcheck={false} placeholder={placeholder} />;
  return <input {...shared} autocomplete="off" autocapitalize="off" placeholder={placeholder} />;
}

/** A field for each parameter of a plan. */
export function ParamFields({ params, args = {}, values, onChange }: Props): VNode {
  return (
    <>
      {Object.entries(params as Record<string, Schema>).map(([name, schema]) => {
        const given = Object.hasOwn(args, name) ? args[name] : schema.default;
        return (
          <Field key={name} label={name} path={`params.${name}`} hint={hintOf(schema, given)}>
            {controlOf(schema, given, own(values, name) ?? '', (text) => onChange({ ...values, [name]: text }))}
          </Field>
        );
      })}
    </>
  );
}
