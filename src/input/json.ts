import { printParseErrorCode, visit } from 'jsonc-parser';
import { faultAt, Literal, MAX_DEPTH, type Source, TOO_DEEP } from './data.js';
import { placed } from './lines.js';

/** Comments and trailing commas are allowed. */
export function parseJson(source: Source): unknown {
  const root: unknown[] = [];
  const open: { items: unknown[]; offsets: Map<string, number>; isList: boolean }[] = [];
  const add = (value: unknown): void => void (open.at(-1)?.items ?? root).push(value);

  function startValue(offset: number): void {
    const parent = open.at(-1);
    if (parent?.isList) parent.offsets.set(String(parent.items.length), offset);
  }

  function begin(offset: number, isList: boolean): void {
    startValue(offset);
    if (open.push({ items: [], offsets: new Map(), isList }) > MAX_DEPTH) throw faultAt(source, offset, TOO_DEEP);
  }

  function end(): void {
    const { items, offsets, isList } = open.pop() as (typeof open)[number];
    const value = isList
      ? items
      : Object.fromEntries([...offsets.keys()].map((key, at) => [key, items[at] ?? undefined]));
    add(placed(value, source, offsets));
  }

  visit(
    source.text,
    {
      onArrayBegin: (offset) => begin(offset, true),
      onObjectBegin: (offset) => begin(offset, false),
      onArrayEnd: end,
      onObjectEnd: end,
      onObjectProperty(key, offset) {
        const offsets = open.at(-1)?.offsets;
        if (offsets?.has(key)) throw faultAt(source, offset, `${JSON.stringify(key)} is given twice`);
        offsets?.set(key, offset);
      },
      onLiteralValue(value: Literal['value'] | string, offset, length) {
        startValue(offset);
        const isPlain = typeof value === 'string' || value === null;
        add(isPlain ? value : new Literal(source.text.slice(offset, offset + length), value, false));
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
