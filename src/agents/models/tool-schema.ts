/**
 * A tool's schema as a model is shown it. Gemini refuses a request whose schemas have large bounds, such as `maxItems`
 * that add up to about 960, so bounds are given in words.
 */

const BOUNDS = new Map(
  Object.entries({
    minItems: 'At least # items.',
    maxItems: 'At most # items.',
    minLength: 'At least # characters.',
    maxLength: 'At most # characters.',
    minimum: 'At least #.',
    maximum: 'At most #.',
    exclusiveMinimum: 'More than #.',
    exclusiveMaximum: 'Less than #.',
  }),
);
const HOLDS_SCHEMAS = /^(items|prefixItems|additionalItems|additionalProperties|propertyNames|anyOf|oneOf|allOf)$/;
const HOLDS_NAMED_SCHEMAS = /^(properties|patternProperties|\$defs|definitions)$/;

export function withBoundsInWords(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(withBoundsInWords);
  if (typeof schema !== 'object' || schema === null) return schema;
  const shown: Record<string, unknown> = {};
  const sentences: string[] = [];
  for (const [keyword, value] of Object.entries(schema)) {
    const sentence = BOUNDS.get(keyword);
    if (sentence) {
      // Zod bounds every integer by the safe range.
      if (Math.abs(value) < Number.MAX_SAFE_INTEGER) sentences.push(sentence.replace('#', value));
    } else if (HOLDS_NAMED_SCHEMAS.test(keyword)) {
      shown[keyword] = Object.fromEntries(Object.entries(value).map(([name, one]) => [name, withBoundsInWords(one)]));
    } else {
      shown[keyword] = HOLDS_SCHEMAS.test(keyword) ? withBoundsInWords(value) : value;
    }
  }
  if (sentences.length > 0) shown.description = [shown.description ?? [], sentences].flat().join(' ');
  return shown;
}
