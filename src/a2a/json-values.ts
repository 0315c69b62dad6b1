/**
 * Counts the values in JSON without parsing it. A limit on bytes alone does not bound memory, since `{},` takes twenty
 * times its size once it is parsed.
 */

/** An empty object or list counts as two. */
export function valuesIn(json: string): number {
  let count = 1;
  let isInString = false;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') isInString = !isInString;
    else if (isInString) at += char === '\\' ? 1 : 0;
    else if (char === ',' || char === '{' || char === '[') count++;
  }
  return count;
}
