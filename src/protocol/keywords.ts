/**
 * JSON Schema keywords for what a refinement checks, which zod cannot describe. Only the OpenAPI document has them: as
 * `meta`, they would also reach the tool definitions that models read, and model providers refuse most of them.
 */
import { z } from 'zod';

/** `orText` says that text may stand for the object. */
export const keywords = z.registry<{ orText?: true; [keyword: string]: unknown }>();

/** One line of text that is not blank. White space around it is dropped. */
export const LINE_PATTERN = String.raw`^\s*[^\s\x00-\x1f\x7f-\x9f][^\x00-\x1f\x7f-\x9f]*\s*$`;
export const NOT_BLANK_PATTERN = String.raw`\S`;

export const notBoth = (one: string, other: string) => ({ not: { required: [one, other] } });

/** These fields may be given only if `other` has one of these values. */
export const goWith = (fields: string[], other: string, values: unknown[]) => ({
  dependentSchemas: Object.fromEntries(
    fields.map((field) => [field, { required: [other], properties: { [other]: { enum: values } } }]),
  ),
});

export const exactlyOneOf = (one: string, other: string) => ({
  ...notBoth(one, other),
  if: { required: [one] },
  else: { required: [other] },
});
