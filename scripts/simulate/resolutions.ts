/** Kept: a fork's resolution carries over every result and ending of the losing branch, unless the branches conflict. */
import type { Chain } from '../../src/operations/shapes.js';
import { docIdOf, kindOf } from '../../src/protocol/ids.js';
import type { AuditEntry } from '../../src/verify/audit.js';
import { type Act, type CommitTree, decisionIn, type Entry, isCompletion, isResult, lineTo } from './commit-tree.js';
import type { LogObserver } from './committed-logs.js';
import type { Losses } from './losses.js';
import type { Recorder } from './recorder.js';

const ENDING = /^(chain_|cycle_(?!started)|mission_(?!created))/;
const GIVEN_UP = ['deny', 'skip', 'retry', 'step_failed', 'step_rejected', 'step_skipped', 'fail', 'stop'];

const isEnding = ({ intent }: Act): boolean => intent.type === 'cancel' || intent.type === 'complete';
const isDelivery = ({ type, detail = '' }: AuditEntry): boolean =>
  (type === 'submit' || type === 'review') && !detail.startsWith('refused');

/** The step of the plan itself that a step is part of. */
const rootOf = (step: string): string => step.replace(/[[/].*/, '');

/** The steps of the plan that decide whether a step is open and what its inputs are: those before it, and their reviews. */
function bearingOn(step: string, { steps }: Chain): Set<string> {
  const found = new Set([rootOf(step)]);
  for (const id of found) {
    for (const { step_id, reviews, depends_on } of steps) {
      if (step_id === id) for (const dependency of depends_on) found.add(dependency);
      if (reviews && depends_on.includes(id)) found.add(step_id);
    }
  }
  return found;
}

/** Whether anyone but its leader knew of a branch. With deputies, a majority has stored whatever is committed. */
function isShared(line: readonly Entry[], branch: readonly Entry[]): boolean {
  const isKnown = ({ by, receivers, acts, resolves }: Entry): boolean =>
    receivers.size > 0 ||
    resolves !== undefined ||
    acts.some((act) => act.by !== by && !act.isRefused && act.intent.type !== 'claim');
  return (line[0]?.charter?.voters.length ?? 0) > 1 || branch.some(isKnown);
}

export class Resolutions implements LogObserver {
  /** Results that were superseded, each with the steps that had gone otherwise on the winning branch. */
  readonly #superseded: { chain: string; step: string; contested: string[]; completed: string[] }[] = [];

  constructor(
    private readonly recorder: Recorder,
    private readonly tree: CommitTree,
    private readonly losses: Losses,
  ) {}

  committed(last: Entry): void {
    const { recorder, tree } = this;
    const { log, resolves: partedAt } = last;
    if (partedAt === undefined) return;
    const isAgentLog = kindOf(log) === 'agent';
    recorder.count(isAgentLog ? 'forks resolved in agent logs' : 'forks resolved');
    recorder.trace(`the fork of ${log} at ${partedAt} is resolved at ${last.seq}`);
    if (isAgentLog) return;

    const line = lineTo(last);
    const since = line.slice(1 + line.slice(0, -1).findLastIndex(({ resolves }) => resolves !== undefined));
    const lost = since.flatMap((entry) => tree.bundledIn(entry));
    const startSeq = since.find(({ supersedes }) => supersedes)?.seq ?? last.seq;
    const accepted = new Set(line.flatMap(({ acts }) => acts.flatMap(({ id, isRefused }) => (isRefused ? [] : id))));
    for (const entry of lost) {
      for (const act of entry.acts.filter((one) => !one.isRefused && (isResult(one) || isEnding(one)))) {
        const kind = isResult(act) ? 'results' : 'endings';
        recorder.count(`${kind} ${accepted.has(act.id) ? 'carried over' : 'superseded'}`);
        if (accepted.has(act.id)) continue;
        if (entry.receivers.size > 0 && !isShared(line, line.slice(partedAt, startSeq)))
          recorder.violate(`Kept: a ${act.intent.type} that a member held in ${log} lost to what only its leader had`);
        const won = tree.trailTo(last).filter(({ seq }) => seq >= partedAt && seq < startSeq);
        const before = tree.trailTo(entry).filter(({ seq }) => seq >= partedAt);
        this.#needsConflict(act, won, before);
      }
    }
  }

  /** `chains` give the plans. */
  check(chains: readonly Chain[]): void {
    for (const { chain, step, contested, completed } of this.#superseded) {
      const plan = chains.find(({ chain_id }) => chain_id === chain);
      // Each branch keeps its own time, and takes the signals that reach it.
      const waits = plan?.steps.filter(({ sleep, wait_for }) => sleep !== undefined || wait_for !== undefined) ?? [];
      const waited = completed.filter((other) => waits.some(({ step_id }) => step_id === other));
      const bearing = plan && bearingOn(step, plan);
      if (![...contested, ...waited].some((other) => bearing?.has(rootOf(other)) ?? true))
        this.recorder.violate(
          `Kept: a result for ${step} of ${chain} was superseded, though nothing conflicted with it`,
        );
    }
  }

  /** `won` and `lost` are what happened on each branch after they parted. */
  #needsConflict(act: Act, won: readonly AuditEntry[], lost: readonly AuditEntry[]): void {
    const chain = docIdOf(act.log, act.doc);
    const isAbout = ({ chain_id = chain }: AuditEntry): boolean => chain_id === chain;
    const [theirs, own] = [won.filter(isAbout), lost.filter(isAbout)];
    // A cycle that began on the losing branch is not the winner's cycle of that number.
    if (theirs.some(({ type }) => ENDING.test(type)) || own.some(({ type }) => type === 'cycle_started')) return;
    if (isEnding(act)) {
      if (!theirs.some(({ type }) => type === 'complete'))
        this.recorder.violate(`Kept: the ${act.intent.type} of ${chain} was dropped, though it had no other ending`);
      return;
    }
    // Failures are not carried over, and a removed key's results need not be, so whatever followed from one has other inputs.
    const contested = [
      ...theirs.filter(isDelivery),
      ...own.filter((entry) => isDelivery(entry) && this.losses.isRemoved(entry.by)),
      ...[...theirs, ...own].filter((entry) => GIVEN_UP.includes(decisionIn(entry) ?? entry.type)),
    ];
    this.#superseded.push({
      chain,
      step: act.intent.step as string,
      contested: contested.flatMap(({ step_id }) => step_id ?? []),
      completed: [...theirs, ...own].flatMap((entry) => (isCompletion(entry) && entry.step_id) || []),
    });
  }
}
