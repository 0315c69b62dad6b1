/** Raft's rules for electing a leader and committing, for voters that may crash but do not lie. */
import { SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import { majorityOf } from '../../protocol/succession.js';

/** What a voter has promised. It is on the voter's disk before anyone hears of it. */
export interface HardState {
  readonly term: number;
  readonly votedFor?: Did;
  /** Set from a restore until it has caught up, since it may have forgotten votes and commits. */
  readonly isRestored?: boolean;
}

/** The last commit that a voter has stored, committed or not. */
export interface Tip {
  readonly term: number;
  readonly seq: number;
}

export interface Candidacy {
  readonly candidate: Did;
  readonly term: number;
  readonly tip: Tip;
  /** A pre-vote changes nothing, so a voter that was cut off can lose any number of them and disturb nobody. */
  readonly isPreVote: boolean;
}

export interface Voter {
  readonly hardState: HardState;
  readonly tip: Tip;
  readonly hearsLeader: boolean;
}

export const MAX_DEPUTIES = 8;

const isBehind = (a: Tip, b: Tip): boolean => (a.term === b.term ? a.seq < b.seq : a.term < b.term);

/** A commit of a later term shows that the term exists, as well as any request for a vote does. */
export function hardStateAt(hardState: HardState, term: number): HardState {
  return term > hardState.term ? { term, isRestored: hardState.isRestored } : hardState;
}

export function decideVote(
  { hardState, tip, hearsLeader }: Voter,
  request: Candidacy,
): { isGranted: boolean; hardState: HardState } {
  if (hearsLeader || request.term < hardState.term || request.term <= tip.term) return { isGranted: false, hardState };
  const current = hardStateAt(hardState, request.term);
  const isGranted = (current.votedFor ?? request.candidate) === request.candidate && !isBehind(request.tip, tip);
  if (request.isPreVote) return { isGranted, hardState };
  return { isGranted, hardState: isGranted ? { ...current, votedFor: request.candidate } : current };
}

/** How many other voters a restored one must hear, so that every majority that it was ever part of has one among them. */
export const witnessesNeeded = (voters: number): number => voters - majorityOf(voters) + 1;

/** A restored voter's own log proves nothing, so it backs only a candidate that lacks nothing of its witnesses'. */
export function mayRestoredVoterBack(candidate: Tip, witnesses: readonly Tip[], voters: number): boolean {
  return witnesses.length >= witnessesNeeded(voters) && !witnesses.some((tip) => isBehind(candidate, tip));
}

/** The highest value that a majority has reached, given one for every voter. */
export function reachedByMajority(values: readonly number[]): number {
  return values.toSorted((a, b) => b - a)[majorityOf(values.length) - 1] as number;
}

/**
 * How many of a leader's uncommitted commits it may commit. A commit of an earlier term can be replaced even after a
 * majority has stored it, so those are committed only along with one of the leader's own term.
 */
export function committable(uncommitted: readonly Tip[], storedByEach: readonly number[], term: number): number {
  const stored = reachedByMajority(storedByEach);
  return uncommitted.findLastIndex((commit) => commit.seq <= stored && commit.term === term) + 1;
}

export function votersOf(leader: Did, deputies: readonly Did[] = []): Did[] {
  const voters = [...new Set([leader, ...deputies])];
  if (deputies.length > 0 && voters.length < 3) {
    throw new SocietyError(
      'invalid_input',
      'deputies: name two or more besides this node. With a single deputy a majority is both voters, so the loss of either would stop the work.',
    );
  }
  return voters;
}
