const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[{[]\s*[}\]]|[{}[\],:]|\s+/g;
/** Or the spaces in deeply nested text would grow with the square of its length. */
const DEEPEST_INDENT = 20;

/** Only the spaces change. Parsing and printing it again would round large numbers and drop repeated keys. */
export function indented(json: string): string | undefined {
  try {
    JSON.parse(json);
  } catch {
    return undefined;
  }
  let depth = 0;
  const newLine = (deeper: number): string => {
    depth += deeper;
    return `\n${'  '.repeat(Math.min(depth, DEEPEST_INDENT))}`;
  };
  return json.replace(TOKENS, (token) => {
    if (token === '{' || token === '[') return token + newLine(1);
    if (token === '}' || token === ']') return newLine(-1) + token;
    if (token === ',') return token + newLine(0);
    return token === ':' ? ': ' : token.trim();
  });
}
