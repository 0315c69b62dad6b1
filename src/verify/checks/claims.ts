/** Attributable: every grant answers a claim that its agent signed, and that offered what the step requires. */

import { isDeepStrictEqual } from 'node:util';
import { shortDid } from '../../identity/did.js';
import { openClaim, type StandingClaim } from '../../protocol/claim.js';
import type { Hash } from '../../protocol/codec.js';
import { capabilityOfRepo } from '../../protocol/workspace.js';
import type { Step } from '../plan.js';
import { quote } from '../problems.js';
import { ONLY } from '../records.js';
import type { Chain, Check, Deed, Grant, Turn } from '../turn.js';

/** The standing claims that a commit adds to the chain. */
function* claimsAdded({ doc, room }: Chain, turn: Turn): Generator<StandingClaim> {
  for (const [id, { after }] of doc.standingClaims.changes) {
    const claim = openClaim(after, room);
    if (claim?.id === id) yield claim;
    else turn.report('Attributable', `the standing claim ${quote(id)} is not one that its agent signed in this room`);
  }
}

/** In the first release a worker made its standing claim by an act in each chain. */
function checkStandingActs({ doc }: Chain, turn: Turn): void {
  const made = turn.all('claim').filter(({ intent }) => intent.standing);
  const newest = new Map<string, Deed<'claim'>>(made.map((claim) => [claim.by, claim]));
  for (const agent of new Set([...newest.keys(), ...doc.claims.changes.keys()])) {
    const claim = newest.get(agent);
    if (claim && isDeepStrictEqual(doc.claims.get(agent), { act: claim.id, capabilities: claim.intent.capabilities }))
      continue;
    turn.report('Attributable', `the standing claim of ${quote(agent)} is not the one that it signed`);
  }
}

function answers({ step, attempt }: Grant, { by, intent }: Deed<'claim'>): boolean {
  if (by !== attempt.agent || intent.standing !== attempt.standing) return false;
  return intent.standing || (intent.step === undefined ? !intent.except?.includes(step.id) : intent.step === step.id);
}

/** A named command or a repository is claimed as a capability. `run-only` marks a node that has commands and no agent. */
function lackOf({ spec: { requirements, run } }: Step, claimed: readonly string[], repo?: string): string | undefined {
  const required = [...(requirements?.capabilities ?? []), ...(run === undefined ? [] : [`run:${run}`])];
  if (repo !== undefined) required.push(capabilityOfRepo(repo));
  const missing = required.find((capability) => !claimed.includes(capability));
  if (missing !== undefined) return `did not claim the capability ${quote(missing)}`;
  return run === undefined && claimed.includes('run-only') ? 'claimed only to run commands' : undefined;
}

function checkStandingGrant(chain: Chain, turn: Turn, { step, number, attempt }: Grant, claim: StandingClaim): void {
  const { by, leader, capabilities } = claim;
  const lack = lackOf(step, capabilities, chain.header.workspace?.repo);
  if (by !== attempt.agent || !attempt.standing)
    turn.report('Attributable', `grant ${number} answers no open claim that its agent signed`, step.id);
  else if (leader !== turn.leader)
    turn.report('Attributable', `grant ${number} answers a claim to another leader, ${shortDid(leader)}`, step.id);
  else if (lack) turn.report('Order', `it went to ${shortDid(by)}, who ${lack}`, step.id);
}

export function claims(chain: Chain): Check {
  const toLeaders = new Map<Hash, StandingClaim>();
  const standing = new Map<string, Deed<'claim'>>();
  return (turn) => {
    const team = chain.team();
    for (const claim of claimsAdded(chain, turn)) toLeaders.set(claim.id, claim);
    checkStandingActs(chain, turn);
    const answered = new Set<Hash>();
    for (const grant of turn.grants) {
      const { step, number, attempt, isCarried, isKept } = grant;
      if (isCarried || isKept) continue;
      if (team && !chain.successors.isAmong(attempt.agent, team)) {
        turn.report('Order', `it went to ${shortDid(attempt.agent)}, who is not on the team`, step.id);
      }
      const toLeader = toLeaders.get(attempt.claim);
      if (toLeader) {
        checkStandingGrant(chain, turn, grant, toLeader);
        continue;
      }
      const claim = turn.find(attempt.claim, 'claim') ?? standing.get(attempt.agent);
      if (claim?.id !== attempt.claim || !answers(grant, claim) || (!attempt.standing && answered.has(claim.id))) {
        turn.report('Attributable', `grant ${number} answers no open claim that its agent signed`, step.id);
        continue;
      }
      answered.add(claim.id);
      const { standing: isStanding, step: named, capabilities } = claim.intent;
      // A review that was asked for by name is judged from its diff.
      const needsNoRepo =
        !isStanding && named === step.id && step.spec.kind === 'review' && step.spec.run === undefined;
      const lack = lackOf(step, capabilities, needsNoRepo ? undefined : chain.doc.header.get(ONLY)?.workspace?.repo);
      if (lack) turn.report('Order', `it went to ${shortDid(claim.by)}, who ${lack}`, step.id);
    }
    for (const claim of turn.all('claim')) {
      if (claim.intent.standing) standing.set(claim.by, claim);
      else if (!answered.has(claim.id)) {
        turn.report(
          'Attributable',
          `a claim by ${shortDid(claim.by)} was accepted, and nothing granted`,
          claim.intent.step,
        );
      }
    }
  };
}
