/**
 * The signed statements by which a log changes leader: votes for a new term, and a successor's consent to a handover.
 */
import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { countSchema } from './codec.js';
import { logIdSchema } from './ids.js';

export const voteSchema = z.object({ by: didSchema, log: logIdSchema, term: countSchema, candidate: didSchema });
export type Vote = z.infer<typeof voteSchema>;

/** `by` holds the log up to `seq`, with every blob, and will lead it after the handover of this number. */
export const consentSchema = z.object({ by: didSchema, log: logIdSchema, seq: countSchema, handover: countSchema });
export type Consent = z.infer<typeof consentSchema>;

export const majorityOf = (voters: number): number => Math.floor(voters / 2) + 1;

/** Without deputies the leader is the only voter, so a commit is committed as soon as it is on the leader's disk. */
export const hasDeputies = (voters: readonly string[]): boolean => voters.length > 1;

/** Whether an agent leads a log or could be elected to. Such an agent must hold all the log's blobs. */
export const mayLead = (agent: string, leader: string | undefined, voters: readonly string[]): boolean =>
  leader === agent || (hasDeputies(voters) && voters.includes(agent));
