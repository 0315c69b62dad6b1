import { printParseErrorCode, visit } from 'jsonc-parser';
import { faultAt, MAX_DEPTH, type Source, TOO_DEEP } from './data.js';

/** Comments and trailing commas are allowed. */
export function parseJson(source: Source): unknown {
  const root: unknown[] = [];
  const open: { items: unknown[]; keys?: Set<string> }[] = [];
  const add = (value: unknown): void => void (open.at(-1)?.items ?? root).push(value);

  function begin(offset: number, keys?: Set<string>): void {
    if (open.push({ items: [], keys }) > MAX_DEPTH) throw faultAt(source, offset, TOO_DEEP);
  }

  function end(): void {
    const { items = [], keys } = open.pop() ?? {};
    add(keys ? Object.fromEntries([...keys].map((key, at) => [key, items[at] ?? undefined])) : items);
  }

  visit(
    source.text,
    {
      onArrayBegin: (offset) => begin(offset),
      onObjectBegin: (offset) => begin(offset, new Set()),
      onArrayEnd: end,
      onObjectEnd: end,
      onObjectProperty(key, offset) {
        const keys = open.at(-1)?.keys;
        if (keys?.has(key)) throw faultAt(source, offset, `${JSON.stringify(key)} is given twice`);
        keys?.add(key);
      },
      onLiteralValue(value: unknown, offset, length) {
        add(typeof value === 'string' || value === null ? value : source.text.slice(offset, offset + length));
      },
      onError(code, offset) {
        const fault = printParseErrorCode(code).replace(/\B[A-Z]/g, ' $&');
        throw faultAt(source, offset, `not valid JSON: ${fault.toLowerCase()}`);
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return root[0];
}
