/** A knowledge card as an agent writes it, and as the pool shows it. */

import { z } from 'zod';
import { hashOfParts } from '../../protocol/codec.js';
import { idOf } from '../../protocol/ids.js';
import { keywords, NOT_BLANK_PATTERN } from '../../protocol/keywords.js';
import { citationSchema, WITHDRAWALS } from './citations.js';
import { confidenceSchema, orBareString, textSchema } from './text.js';

export const CARD_TYPES = [
  'finding',
  'fact',
  'hypothesis',
  'evidence',
  'insight',
  'question',
  'summary',
  'source',
] as const;
export const LINK_TYPES = ['supports', 'contradicts', 'extends', 'cites'] as const;
export const VOTES = ['up', 'down', 'none'] as const;
export type Vote = (typeof VOTES)[number];

export const CARD_LIMITS = { contentChars: 20_000, titleChars: 300, tags: 32, tagChars: 100, links: 50 } as const;

const cardIdSchema = z
  .string()
  .trim()
  .regex(/^card_[0-9a-f]{32}$/, 'expected the ID of a card, such as card_1f3a…');

export const tagsSchema = z
  .array(
    z
      .string()
      .toLowerCase()
      .normalize('NFC')
      .pipe(textSchema(CARD_LIMITS.tagChars).min(1, 'must not be empty'))
      .register(keywords, { pattern: NOT_BLANK_PATTERN, maxLength: CARD_LIMITS.tagChars }),
  )
  .max(CARD_LIMITS.tags, `a card is limited to ${CARD_LIMITS.tags} tags`)
  .overwrite((tags) => [...new Set(tags)]);

export const cardFieldsShape = {
  type: z.enum(CARD_TYPES).default('finding'),
  content: textSchema(CARD_LIMITS.contentChars).min(1, 'must not be empty'),
  title: textSchema(CARD_LIMITS.titleChars).optional().describe('Default: the start of the content.'),
  confidence: confidenceSchema.default(0.5),
  tags: tagsSchema.default([]),
  citations: z
    .array(citationSchema)
    .max(CARD_LIMITS.links)
    .optional()
    .describe('In a mission that has sources, each is checked.'),
  links: z
    .array(z.strictObject({ type: z.enum(LINK_TYPES), to: cardIdSchema }))
    .max(CARD_LIMITS.links, `a card is limited to ${CARD_LIMITS.links} links`)
    .optional()
    .describe('What this card does to cards that are in the pool.'),
};

export const cardInputSchema = orBareString(z.strictObject(cardFieldsShape), (content) => ({ content }));
export type CardFields = z.output<typeof cardInputSchema>;

const linkSchema = z.object({ type: z.enum(LINK_TYPES), from: z.string(), to: z.string(), by: z.string() });
export type Link = z.infer<typeof linkSchema>;

export const cardSchema = z.object({
  id: z.string(),
  room_id: z.string(),
  type: z.enum(CARD_TYPES),
  title: z.string(),
  content: z.string(),
  author: z.string(),
  confidence: z.number(),
  tags: z.array(z.string()),
  created_at: z.number().describe('Epoch milliseconds.'),
  source: z
    .object({ chain_id: z.string(), step_id: z.string(), mission_id: z.string().optional(), cycle: z.int().optional() })
    .optional()
    .describe('The step whose result held it. A card added by hand has none.'),
  citations: z.array(citationSchema).optional(),
  links: z.array(linkSchema).describe('Both from this card and to it.'),
  votes: z.object({ up: z.int(), down: z.int() }),
  contested: z.boolean().describe('It contradicts, or is contradicted by, a card that stands.'),
  retracted: z.boolean(),
  retraction_reason: z.string().optional(),
  withdrawn: z
    .enum(WITHDRAWALS)
    .optional()
    .describe('What became of a work that it cites. It is then left out wherever a retracted card is.'),
});
export type Card = z.infer<typeof cardSchema>;

/** The immutable fields of a card. */
export type WrittenCard = CardFields & Pick<Card, 'id' | 'author' | 'created_at' | 'source'>;

// An ID hashes who wrote the card and what it says, so nobody can take another's ID or reword a card under its votes.
export const ownCardId = (author: string, json: string): string => idOf('card', hashOfParts('own', author, json));
export const resultCardId = (act: string, index: number): string => idOf('card', hashOfParts('result', act, index));

const DERIVED_TITLE_CHARS = 80;

export function titleOf({ title, content }: Pick<CardFields, 'title' | 'content'>): string {
  if (title) return title;
  const [line = ''] = content.slice(0, 2 * DERIVED_TITLE_CHARS + 1).split('\n');
  const characters = [...line.trimEnd()];
  if (characters.length <= DERIVED_TITLE_CHARS) return characters.join('');
  return `${characters
    .slice(0, DERIVED_TITLE_CHARS - 1)
    .join('')
    .trimEnd()}…`;
}
