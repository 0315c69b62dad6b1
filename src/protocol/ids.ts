import { z } from 'zod';
import type { Did } from '../identity/did.js';
import { type Hash, hashOfParts } from './codec.js';

export const LOG_KINDS = ['chain', 'mission', 'agent'] as const;
export type LogKind = (typeof LOG_KINDS)[number];
export type LogId = `${LogKind}_${string}`;

/** A log's ID, then `.` and a doc's name for any doc but the log's main one. A chain's ID is its doc's ID. */
export type DocId = LogId;

export const MAIN_DOC = 'main';

const LOG_ID = new RegExp(`^(${LOG_KINDS.join('|')})_[0-9a-f]{32}$`);

/** These two also take the kinds that a later release adds, whose logs this one stores and forwards. */
export const logKindSchema = z.string().regex(/^[a-z]{1,16}$/) as unknown as z.ZodType<LogKind, string>;
export const logIdSchema = z.string().regex(/^[a-z]{1,16}_[0-9a-f]{32}$/) as unknown as z.ZodType<LogId, string>;
export const docNameSchema = z.string().regex(/^[a-z0-9]{1,16}$/);

/** IDs that people read and type keep the first 128 bits of a hash. */
export function idOf<Prefix extends string>(prefix: Prefix, hash: Hash): `${Prefix}_${string}` {
  return `${prefix}_${hash.slice(0, 32)}`;
}

export function agentLogId(room: string, agent: Did): LogId {
  return idOf('agent', hashOfParts(room, agent));
}

export const idempotencyKeyOf = (chain: DocId, step: string): string => hashOfParts(chain, step).slice(0, 32);

export function kindOf(log: LogId): LogKind {
  return log.slice(0, log.indexOf('_')) as LogKind;
}

export function docIdOf(log: LogId, name: string): DocId {
  return name === MAIN_DOC ? log : `${log}.${name}`;
}

export function parseDocId(id: string): { log: LogId; name: string } | undefined {
  const [log = '', name = MAIN_DOC, ...rest] = id.split('.');
  return LOG_ID.test(log) && rest.length === 0 ? { log: log as LogId, name } : undefined;
}

/** The mission and cycle number in a chain's ID, or undefined if the chain is not a mission's cycle. */
export function cycleOf(chain: DocId): { mission_id: LogId; cycle: number } | undefined {
  const { log, name } = parseDocId(chain) ?? {};
  return log && name !== MAIN_DOC ? { mission_id: log, cycle: Number(name) } : undefined;
}
