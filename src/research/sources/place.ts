/** Where a passage stands in the file that a record was read from. */
import { z } from 'zod';
import { placeSchema } from '../../rules/knowledge/citations.js';

export type Place = z.infer<typeof placeSchema>;

/** The place of a record's text from the offset `at` to the next anchor. `line` goes up with each line break. */
export const anchorSchema = placeSchema.extend({ at: z.int().min(0) });
export type Anchor = z.infer<typeof anchorSchema>;

export const lineBreaksIn = (text: string): number => text.length - text.replaceAll('\n', '').length;

export function placeAt(text: string, anchors: readonly Anchor[], offset: number): Place | undefined {
  const anchor = anchors.findLast(({ at }) => at <= offset);
  if (!anchor) return undefined;
  const { at, ...place } = anchor;
  return place.line ? { ...place, line: place.line + lineBreaksIn(text.slice(at, offset)) } : place;
}

/** Such as "line 12", "page 3" or "chapter 2, under “Tides”". A key and a heading are the document's own text. */
export function describePlace({ entry, row, line, page, cell, chapter, heading }: Place): string {
  const named = Object.entries({ entry, row, line: line === row ? undefined : line, page, cell, chapter });
  const parts = named.flatMap(([name, value]) => (value === undefined ? [] : `${name} ${value}`));
  return [...parts, ...(heading ? [`under “${heading}”`] : [])].join(', ');
}
