/**
 * Features let releases share a room. A node announces those that it has in its beats, and a log's charter lists those
 * that it `requires`. A node needs them to read, lead, vote or work in that log, but not to store and forward it.
 */
import { z } from 'zod';

const MAX_FEATURES = 256;
const FEATURES_NAMED = 5;

export const featureSchema = z.string().regex(/^[a-z][a-z0-9_]{0,63}$/);
export const featuresSchema = z.array(featureSchema).max(MAX_FEATURES);

/** What a new chain or mission is made of: the fields of its header, and the steps of its plan. */
export interface Blueprint {
  readonly header: Readonly<Record<string, unknown>>;
  readonly steps: readonly Readonly<Record<string, unknown>>[];
}

export interface Feature {
  /** Whether a log with this plan requires the feature. Leave it out if no plan does. */
  isUsedBy?(blueprint: Blueprint): boolean;
}

export type Features = Readonly<Record<string, Feature>>;

/** Every mission has a cadence, and any mission may come to be run by hand, updated or given a dynamic plan. */
const DYNAMIC_HEADER_FIELDS = ['params', 'args', 'rerun', 'budget', 'cadence', 'workspace'];
const DYNAMIC_STEP_FIELDS = [
  ...['output', 'when', 'for_each', 'max_parallel', 'steps', 'uses', 'params', 'with'],
  ...['repeat', 'expands', 'wait_for', 'sleep', 'run'],
];

const hasAny = (record: Readonly<Record<string, unknown>>, fields: readonly string[]): boolean =>
  fields.some((field) => record[field] !== undefined);

/** The features of this build. A name is signed into logs, so it is never changed, reused or removed. */
export const FEATURES: Features = {
  /** It honours `requires`. A node that announces no features does not. */
  requires: {},
  /** Data, control flow, named commands and reruns, and verifications that send work back. */
  dynamic_plans: {
    isUsedBy: ({ header, steps }) =>
      hasAny(header, DYNAMIC_HEADER_FIELDS) ||
      steps.some((step) => hasAny(step, DYNAMIC_STEP_FIELDS) || (step.kind === 'verification' && step.reviews)),
  },
  /** Any step may ask, so no log requires it. A step that has asked is granted only to a member that has it. */
  questions: {},
  /** Evidence that names its source, rechecks that withdraw it, and hypotheses that an update adds to any mission. */
  sourced_evidence: { isUsedBy: ({ header }) => header.cadence !== undefined },
};

/** What a node runs. The version is only for people to read: every decision goes by the features. */
export interface Release {
  readonly version: string;
  readonly features: Features;
}

export const RELEASE: Release = { version: '0.1.0', features: FEATURES };

/** For a new log's charter. Undefined if there are none, so that the field is left out. */
export function requiredBy(features: Features, blueprint: Blueprint): string[] | undefined {
  const used = Object.keys(features).filter((name) => features[name]?.isUsedBy?.(blueprint));
  return used.length > 0 ? used.sort() : undefined;
}

/** Those of `required` that are not among `had`. */
export function missingFeatures(required: readonly string[] = [], had: readonly string[] = []): string[] {
  return required.filter((name) => !had.includes(name));
}

/** For a message: `the feature "a"`, or `the features "a", "b"`. */
export function namedFeatures(names: readonly string[]): string {
  const named = names
    .slice(0, FEATURES_NAMED)
    .map((name) => `"${name}"`)
    .join(', ');
  const more = names.length > FEATURES_NAMED ? ` and ${names.length - FEATURES_NAMED} more` : '';
  return `the feature${names.length === 1 ? '' : 's'} ${named}${more}`;
}
