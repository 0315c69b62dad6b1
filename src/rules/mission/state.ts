import type { Charter } from '../../protocol/commit.js';
import type { Content } from '../../protocol/content.js';
import { type DocId, docIdOf, type LogId } from '../../protocol/ids.js';
import type { Abandonment } from '../abandonment.js';
import { LateUsage } from '../budget/meter.js';
import type { RequestRecord } from '../budget/records.js';
import { ONLY } from '../tables.js';
import type {
  Course,
  CycleRecord,
  MissionChange,
  MissionHeader,
  MissionStatus,
  RunRecord,
  UpdateRecord,
} from './records.js';
import { FIRST_COURSE, withChanges } from './records.js';
import type { Window } from './window.js';

/** A mission's records. Only `apply` changes it, and the rules never call that. */
export class MissionState {
  /** From outside the log, and never set on a draft. It ends the mission unless the log itself does. */
  abandonment: Abandonment | undefined;
  #course: Course = FIRST_COURSE;
  #charter: MissionState['firstCharter'];
  #header: MissionHeader;
  #actionGates: MissionState['actionGates'];
  readonly updates: UpdateRecord[] = [];
  window: Window | undefined;
  readonly cycles = new Map<number, CycleRecord>();
  readonly checkpoints = new Map<number, Content>();
  readonly runs = new Map<number, RunRecord>();
  /** The cycle of each run, by its key. */
  readonly runKeys = new Map<string, number>();
  readonly notes = new Map<number, string>();
  readonly requests = new Map<string, RequestRecord>();
  readonly late = new LateUsage();

  constructor(
    readonly id: LogId,
    readonly firstCharter: Pick<Charter, 'approvers' | 'gates' | 'requires'>,
    private readonly firstHeader: MissionHeader,
  ) {
    this.#charter = firstCharter;
    this.#header = firstHeader;
    this.#noteActionGates();
  }

  /** The latest gates other than an advisory policy's, which hides them, and the policy that they went with. */
  get actionGates(): { gates: Charter['gates']; policy: MissionHeader['policy'] } | undefined {
    return this.#actionGates;
  }

  #noteActionGates(): void {
    const { gates } = this.#charter;
    if (gates !== 'every_step') this.#actionGates = { gates, policy: this.#header.policy };
  }

  /** With every update, on the leader's word. `signedAuthority` goes by signatures instead. */
  get charter(): MissionState['firstCharter'] {
    return this.#charter;
  }

  /** With every update. */
  get header(): MissionHeader {
    return this.#header;
  }

  get team(): MissionHeader['team'] {
    return this.#header.team;
  }

  get course(): Course {
    if (!this.abandonment || !this.isAbandoned) return this.#course;
    const { reason, at } = this.abandonment;
    const { ending = { status: 'completed', reason } } = this.#course;
    return { ...this.#course, ending, ended_at: at, request: undefined, due: undefined };
  }

  /** Whether only an abandonment ends it. */
  get isAbandoned(): boolean {
    return this.abandonment !== undefined && this.#course.ended_at === undefined;
  }

  get finished(): boolean {
    return this.course.ended_at !== undefined;
  }

  /** Each cause of a pause is kept apart, so that lifting one never lifts another. */
  get status(): MissionStatus {
    const { ending, hours, paused_by, request } = this.course;
    if (ending && this.finished) return ending.status;
    if (paused_by || request || hours?.isOpen === false) return 'paused';
    return hours ? 'running' : 'created';
  }

  /** The chain of the cycle that is under way, if one is. */
  get runningChain(): DocId | undefined {
    const { cycle } = this.course;
    return this.cycles.get(cycle)?.status === 'running' ? this.chainOf(cycle) : undefined;
  }

  /** In order, from the next cycle on. */
  get waitingRuns(): RunRecord[] {
    const waiting: RunRecord[] = [];
    for (let cycle = this.course.cycle + 1; this.runs.has(cycle); cycle++)
      waiting.push(this.runs.get(cycle) as RunRecord);
    return waiting;
  }

  /** The lists of hypotheses that updates have added and no checkpoint holds, by whether the running cycle has them. */
  get addedHypotheses(): { inCycle: Content[]; later: Content[] } {
    const { updates_learnt: learnt = 0, updates_started = 0 } = this.course;
    const started = Math.max(learnt, updates_started);
    const listsIn = (updates: UpdateRecord[]): Content[] => updates.flatMap(({ changes }) => changes.hypotheses ?? []);
    return { inCycle: listsIn(this.updates.slice(learnt, started)), later: listsIn(this.updates.slice(started)) };
  }

  /** The IDs that the cycles of the waiting runs will have. */
  get waitingChains(): DocId[] {
    return this.waitingRuns.map((_, at) => this.chainOf(this.course.cycle + at + 1));
  }

  /** False for a mission that an earlier release created. Members who still run that would misread it after either. */
  get takesRunsAndUpdates(): boolean {
    return this.charter.requires?.includes('dynamic_plans') === true;
  }

  get openRequest(): string | undefined {
    const { request } = this.course;
    return request !== undefined && this.requests.has(request) ? request : undefined;
  }

  chainOf(cycle: number): DocId {
    return docIdOf(this.id, String(cycle));
  }

  /** Returns the change that updates these fields of the `course` record. */
  steer(patch: Partial<Course>): MissionChange {
    return { table: 'course', key: ONLY, value: { ...this.course, ...patch } };
  }

  /** In the order of their numbers, which a doc does not keep. */
  #applyUpdates(changes: readonly MissionChange[]): void {
    const numbered = changes.flatMap((change) => (change.table === 'updates' ? change : []));
    for (const { key, value } of numbered.sort((a, b) => Number(a.key) - Number(b.key))) {
      if (key !== String(this.updates.length + 1)) throw new Error('an update was rewritten, or is out of order');
      this.updates.push(value);
      const { approvers = this.#charter.approvers, gates = this.#charter.gates } = value.changes;
      this.#charter = { ...this.#charter, approvers, gates };
      this.#header = withChanges(this.#header, value.changes);
      this.#noteActionGates();
    }
  }

  apply(changes: readonly MissionChange[]): void {
    this.#applyUpdates(changes);
    for (const change of changes) {
      switch (change.table) {
        case 'header':
          if (change.value !== this.firstHeader) throw new Error('the header was rewritten');
          break;
        case 'course':
          this.#course = change.value;
          break;
        case 'window':
          this.window = change.value;
          break;
        case 'cycles':
          this.cycles.set(Number(change.key), change.value);
          break;
        case 'checkpoints':
          this.checkpoints.set(Number(change.key), change.value);
          break;
        case 'runs':
          this.runs.set(Number(change.key), change.value);
          this.runKeys.set(change.value.key, Number(change.key));
          break;
        case 'notes':
          this.notes.set(Number(change.key), change.value);
          break;
        case 'requests':
          this.requests.set(change.key, change.value);
          break;
        case 'usage': {
          const [cycle, , ...step] = change.key.split(':');
          this.late.addReport(change.key, change.value, step.join(':'), Number(cycle));
          break;
        }
        case 'superseded_usage':
          this.late.addSuperseded(change.key, change.value);
          break;
      }
    }
  }
}
