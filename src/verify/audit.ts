/** Who signed what, in order. It tells what a history says; whether that is sound is for `verifyHistory`. */

import { shortDid } from '../identity/did.js';
import { atOnce, type Job } from '../job.js';
import { openClaim } from '../protocol/claim.js';
import { safeParse } from '../protocol/codec.js';
import type { Commit, CommittedAct } from '../protocol/commit.js';
import { type Content, sizeOfContent } from '../protocol/content.js';
import { docIdOf, kindOf, type LogKind, MAIN_DOC } from '../protocol/ids.js';
import { type Intent, intentSchema, MEASURES } from '../protocol/intents.js';
import { formatBytes } from '../protocol/limits.js';
import { openReplacement } from '../protocol/statements.js';
import { type BundleReader, bundledIn } from '../protocol/superseded.js';
import { Blobs } from './blobs.js';
import { BEFORE_ACTS, type Decision, decisionsOf } from './decisions.js';
import { ChainDoc } from './doc.js';
import { docsNamedBy, type History } from './history.js';
import { linkedCommits } from './links.js';
import { gistOfChanges, missionDecisionsOf } from './mission/decisions.js';
import { MissionDoc } from './mission/doc.js';
import { type Decided, Plan } from './plan.js';
import { brief, Problems } from './problems.js';
import { bundleReaderOf } from './resolutions.js';
import { isSnapshot } from './snapshot.js';

export interface AuditEntry {
  /** The commit that holds it. */
  seq: number;
  time: number;
  /** An act's type, or a decision of the leader's. */
  type: string;
  by: string;
  chain_id?: string;
  step_id?: string;
  detail?: string;
  act?: string;
  commit: string;
}

const gistOf = (content: Content): string => (typeof content === 'string' ? content : formatBytes(content.size));
const joined = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(': ');

function detailOf(intent: Intent, doc: ChainDoc | undefined): string | undefined {
  switch (intent.type) {
    case 'claim':
      return joined(intent.standing ? 'standing' : undefined, intent.capabilities.join(', '));
    case 'submit':
      return joined(intent.status, intent.asks?.question ?? gistOf(intent.memo));
    case 'review':
      return joined(intent.decision, gistOf(intent.feedback));
    case 'signal':
      return joined(
        intent.name,
        intent.key === undefined ? undefined : `key ${intent.key}`,
        intent.data && gistOf(intent.data),
      );
    case 'transcript':
      return formatBytes(intent.transcript.cut?.written ?? sizeOfContent(intent.transcript.text));
    case 'release':
      return intent.cause;
    case 'usage':
      return joined(
        intent.cycle === undefined ? undefined : `cycle ${intent.cycle}`,
        MEASURES.flatMap((what) => (intent[what] === undefined ? [] : `${what} ${intent[what]}`)).join(', '),
      );
    case 'ask':
      return joined(intent.action, gistOf(intent.details));
    case 'question':
      return intent.asks.question;
    case 'answer':
      return `${intent.answer} (to: ${intent.question})`;
    case 'approve':
      return doc?.approvals.get(intent.approval)?.action;
    case 'deny':
      return joined(doc?.approvals.get(intent.approval)?.action, intent.reason);
    case 'run':
      return joined(intent.key, intent.args && gistOf(intent.args));
    case 'update':
      return gistOfChanges(intent.changes);
    case 'cancel':
    case 'complete':
      return intent.reason;
    default:
      return undefined;
  }
}

/** `chain` is the name of the doc that it is about, if that is a chain. */
type Line = Decision & { act?: Pick<CommittedAct, 'id' | 'by'>; chain?: string };

function lineOf(act: CommittedAct, position: number, doc: ChainDoc | undefined): Line {
  const intent = safeParse(intentSchema, act.intent).data;
  const line = { position, act, type: brief(act.intent.type) };
  if (!intent) return line;
  const step =
    'approval' in intent ? doc?.approvals.get(intent.approval)?.step : 'step' in intent ? intent.step : undefined;
  return { ...line, step, detail: act.refused ? joined('refused', act.refused.message) : detailOf(intent, doc) };
}

/** A worker's standing claim is listed once, ahead of the first grant under it. */
function* standingClaimsIn({ room }: Commit, doc: ChainDoc): Generator<Line> {
  for (const { after } of doc.standingClaims.changes.values()) {
    const claim = openClaim(after, room);
    if (claim)
      yield {
        position: BEFORE_ACTS,
        type: 'claim',
        act: claim,
        detail: joined('standing', claim.capabilities.join(', ')),
      };
  }
}

/** The docs of a log as of its latest commit, less the cycles that have ended and whatever cannot be read. */
class Reader {
  readonly #chains = new Map<string, ChainDoc>();
  /** Unset for a chain whose steps cannot be known. */
  readonly #plans = new WeakMap<ChainDoc, Plan | undefined>();
  readonly #unheeded = new Problems().at(0);
  #mission: MissionDoc | undefined;

  constructor(
    private readonly kind: LogKind,
    private readonly blobs: Blobs,
  ) {
    if (kind === 'chain') this.#chains.set(MAIN_DOC, new ChainDoc(MAIN_DOC, blobs));
    if (kind === 'mission') this.#mission = new MissionDoc(MAIN_DOC, blobs);
  }

  linesOf(commit: Commit): Line[] {
    if (!this.#mission?.advance(commit, this.#unheeded)) this.#mission = undefined;
    const mission = this.#mission;
    const cycles = [...(mission?.cycles.changes ?? [])];
    const started = new Set(cycles.flatMap(([name, { before }]) => (before ? [] : name)));
    const named = docsNamedBy(commit);
    for (const name of started) if (named.has(name)) this.#chains.set(name, new ChainDoc(name, this.blobs));

    const decisions: Line[] = [...named].flatMap((chain) => {
      const doc = this.#chains.get(chain);
      if (!doc?.advance(commit, this.#unheeded)) {
        this.#chains.delete(chain);
        return [];
      }
      // What happens in a new cycle comes after the decision to start it.
      const shift = started.has(chain) ? commit.acts.length + 2 : 0;
      return [...decisionsOf(commit, doc, this.#decidedIn(doc)), ...standingClaimsIn(commit, doc)].map((line) => ({
        ...line,
        chain,
        position: line.position + shift,
      }));
    });
    const acts = commit.acts.map((act, at): Line => {
      const isOnChain = this.kind === 'chain' || (this.kind === 'mission' && act.doc !== MAIN_DOC);
      return { ...lineOf(act, at, this.#chains.get(act.doc)), chain: isOnChain ? act.doc : undefined };
    });
    const ofMission = mission ? [...missionDecisionsOf(commit, mission)] : [];
    for (const [name, { after }] of cycles) if (after.status !== 'running') this.#chains.delete(name);
    return [...acts, ...decisions, ...ofMission.map(({ cycle, ...line }) => ({ ...line, chain: cycle }))].sort(
      (a, b) => a.position - b.position,
    );
  }

  #decidedIn(doc: ChainDoc): Decided[] {
    if (doc.decisions.changes.size === 0) return [];
    const plan = this.#plans.has(doc) ? this.#plans.get(doc) : Plan.of(doc, this.blobs, this.#unheeded);
    const decided = plan?.advance(this.#unheeded);
    this.#plans.set(doc, decided && plan);
    return decided ?? [];
  }
}

function successionOf({ successor, votes, term, electors = [] }: Commit): Line[] {
  if (successor) return [{ position: 0, type: 'handover', detail: `to ${successor}` }];
  return votes
    ? [{ position: 0, type: 'elected', detail: `for term ${term}, by ${electors.map(shortDid).join(', ')}` }]
    : [];
}

/** The results of a branch that lost a fork. Those that were carried over come again, as acts of their own. */
function resolutionOf(commit: Commit, reader: BundleReader): Line[] {
  if (commit.resolves !== undefined)
    return [{ position: 0, type: 'fork_resolved', detail: `two branches parted at commit ${commit.resolves}` }];
  const acts = bundledIn(commit, reader).flatMap(({ acts }) => acts);
  return acts
    .filter(({ intent, refused }) => !refused && (intent.type === 'submit' || intent.type === 'review'))
    .map((act) => ({ ...lineOf(act, 0, undefined), type: 'superseded', chain: act.doc }));
}

function replacementsIn({ room, replacements = [] }: Commit): Line[] {
  return replacements
    .flatMap((replacement) => openReplacement(replacement, room) ?? [])
    .map(({ by, did, successor }) => ({
      position: 0,
      type: 'replacement',
      detail: `${shortDid(did)} by ${shortDid(successor)}, signed by ${shortDid(by)}`,
    }));
}

function entryOf({ log, seq, time, by, hash }: Commit, { type, chain, step, detail, act }: Line): AuditEntry {
  return {
    seq,
    time,
    type,
    by: act?.by ?? by,
    ...(chain !== undefined && { chain_id: docIdOf(log, brief(chain)) }),
    ...(step !== undefined && { step_id: step }),
    ...(detail && { detail: brief(detail) }),
    ...(act && { act: act.id }),
    commit: hash,
  };
}

/**
 * The main doc's trail is the whole log's, and a cycle's holds only what is about that cycle. It stops at a forged
 * commit or a broken link, and lists only acts once a doc cannot be read.
 */
export function* auditing(history: History, doc = MAIN_DOC): Job<AuditEntry[]> {
  const reader = new Reader(kindOf(history.log), new Blobs(history));
  const bundles = bundleReaderOf(history);
  const entries: AuditEntry[] = [];
  for (const commit of yield* linkedCommits(history, new Problems())) {
    if (isSnapshot(commit)) {
      reader.linesOf(commit);
      const line = { position: 0, type: 'snapshot', detail: 'the commits up to this one were pruned' };
      if (doc === MAIN_DOC) entries.push({ ...entryOf(commit, line), by: commit.snapshot.by });
      continue;
    }
    for (const line of [
      ...successionOf(commit),
      ...resolutionOf(commit, bundles),
      ...replacementsIn(commit),
      ...reader.linesOf(commit),
    ]) {
      if (doc === MAIN_DOC || line.chain === doc) entries.push(entryOf(commit, line));
    }
    yield;
  }
  return entries;
}

export const auditTrail = (history: History, doc = MAIN_DOC): AuditEntry[] => atOnce(auditing(history, doc));
