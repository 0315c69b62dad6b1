import type { z } from 'zod';
import type { Content } from '../protocol/content.js';

/** A doc is a few named tables, each a map from text keys to records of one shape. */
export type Tables = Record<string, z.ZodType>;

/** One record, written whole. It is all that the rules ever produce, and all that a Yjs update ever means. */
export type ChangeOf<T extends Tables> = {
  [Name in keyof T & string]: { readonly table: Name; readonly key: string; readonly value: z.output<T[Name]> };
}[keyof T & string];

export type Change = ChangeOf<Tables>;

/** The key in a table that holds a single record. */
export const ONLY = 'only';

/** Text by its content's address. The same text always gives the same address, so rules that use it stay pure. */
export interface Texts {
  text(content: Content): string;
  putText(text: string): Content;
}
