/** What an agent adds to the pool through its own doc: cards, links, votes and retractions. */
import { z } from 'zod';
import { decodeJson } from '../../protocol/codec.js';
import { timeSchema } from '../../protocol/commit.js';
import type { AgentChange, AgentState } from '../agent/state.js';
import {
  type CardFields,
  cardFieldsShape,
  LINK_TYPES,
  type Link,
  ownCardId,
  type Vote,
  type WrittenCard,
} from './cards.js';

/** The records of an agent doc that are written again if a fork drops them. */
export type LastingRecord = Exclude<AgentChange, { table: 'queue' | 'enrolment' }>;
export type Contribution = Exclude<LastingRecord, { table: 'abandonments' }>;

export const isContribution = (change: AgentChange): change is Contribution =>
  change.table !== 'queue' && change.table !== 'enrolment' && change.table !== 'abandonments';

export function* contributionsIn(state: AgentState): Generator<Contribution> {
  for (const [key, value] of state.cards) yield { table: 'cards', key, value };
  for (const [key, value] of state.links) yield { table: 'links', key, value };
  for (const [key, value] of state.votes) yield { table: 'votes', key, value };
  for (const [key, value] of state.retractions) yield { table: 'retractions', key, value };
}

export function* lastingRecordsIn(state: AgentState): Generator<LastingRecord> {
  yield* contributionsIn(state);
  for (const [key, value] of state.abandonments) yield { table: 'abandonments', key, value };
}

/** Whether a doc lacks a contribution, and has no later vote in its place. */
export function lacks(state: AgentState, { table, key, value }: LastingRecord): boolean {
  if (table !== 'votes') return !state[table].has(key);
  return value !== undefined && value.at > (state.votes.get(key)?.at ?? -1);
}

/** The nonce gives different IDs to two cards with the same content and time. */
export function cardRecord(author: string, fields: CardFields, now: number, nonce: string): Contribution {
  const json = JSON.stringify({ ...fields, created_at: now, nonce });
  return { table: 'cards', key: ownCardId(author, json), value: json };
}

const storedCardSchema = z.object({ ...cardFieldsShape, created_at: timeSchema });

/** The card, if it is well formed and the ID is its own. Never throws. */
export function readCard(author: string, id: string, json: string): WrittenCard | undefined {
  if (id !== ownCardId(author, json)) return undefined;
  const fields = decodeJson(storedCardSchema, json);
  return fields && { ...fields, id, author };
}

export const linkKey = ({ from, type, to }: Omit<Link, 'by'>): string => `${from} ${type} ${to}`;

export function readLink(by: string, key: string): Link | undefined {
  const [from = '', named, to = ''] = key.split(' ', 3);
  const type = LINK_TYPES.find((known) => known === named);
  return type && key === linkKey({ from, type, to }) ? { type, from, to, by } : undefined;
}

/** Dated after the vote that it replaces, even if the clock has gone back. */
export function voteRecord(state: AgentState, card: string, vote: Vote, now: number): Contribution {
  const at = Math.max(now, (state.votes.get(card)?.at ?? -1) + 1);
  return { table: 'votes', key: card, value: { vote, at } };
}
