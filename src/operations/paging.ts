/** The fields with which a list is filtered by text and read a page at a time. */
import { z } from 'zod';

export const ORDERS = ['oldest', 'newest'] as const;

export function pagingShape<After extends z.ZodType>(after: After, searched: string) {
  return {
    text: z.string().optional().describe(`Only those with this text, in any case, in their ${searched}.`),
    order: z.enum(ORDERS).optional().describe('Which come first.'),
    limit: z.int().min(1).optional().describe('At most this many. A page with fewer is the last.'),
    after: after.optional(),
  };
}

export interface Paging<Id> {
  readonly text?: string;
  readonly order?: (typeof ORDERS)[number];
  readonly limit?: number;
  readonly after?: Id;
}
