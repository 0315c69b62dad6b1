import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { parseInput } from '../../operations/parse.js';
import { stepIdSchema } from '../../rules/chain/plan.js';
import { Journal } from './journal.js';
import { readMissionFile, writeMissionFile } from './mission-file.js';
import { modelRoles, refuseIdleModel } from './model-roles.js';
import {
  type Executor,
  executorSchema,
  type MissionHooks,
  type MissionOptions,
  missionOptionsSchema,
  type ResumeOptions,
  type RunOptions,
  refuseBesideClient,
  refuseIgnored,
  resumeOptionsSchema,
  runOptionsSchema,
  type Setup,
  type StallPolicy,
} from './options.js';
import { orderedPlan } from './plan.js';
import { describeMission } from './print.js';
import { abortedRun, runMission } from './run.js';
import { requireJson, type Session } from './session.js';
import { withDefaults } from './stall-policy.js';
import {
  bringToRest,
  type MissionAuditRecord,
  type MissionState,
  type MissionStatus,
  type MissionStep,
  type MissionStepStatus,
  untouched,
  viewOf,
} from './state.js';

const assignmentSchema = z.object({ executor: executorSchema, step_id: stepIdSchema.optional() });
const cloneOptionsSchema = z.strictObject({ deep: z.boolean().default(false) });

/** One goal, worked through once: in this process, or by a room's agents if it is given a `client`. */
export class Mission {
  #state: MissionState;
  #session: Session;
  #setup: Setup;
  #stepExecutors = new Map<string, Executor>();
  #isBusy = false;

  constructor(options: MissionOptions) {
    const { goal, steps = [], session, ...setup } = parseInput(missionOptionsSchema, options ?? {});
    refuseIgnored({ ...setup, session });
    if (steps.length > 0) refuseIdleModel(setup);
    this.#setup = setup;
    this.#session = session ?? {};
    this.#state = { id: randomUUID(), goal, status: 'pending', steps: orderedPlan(steps).map(untouched), auditLog: [] };
    for (const { step_id, executor } of steps) if (executor) this.#assign(step_id, executor);
  }

  /** The mission that was saved in a file. Functions and models are not saved, so `options` gives them again. */
  static async resume(path: string, options: ResumeOptions = {}): Promise<Mission> {
    const { executors = {}, ...setup } = parseInput(resumeOptionsSchema, options);
    const mission = await new Mission({ goal: 'The saved goal replaces this one.', ...setup }).resume(path);
    for (const [stepId, executor] of Object.entries(executors)) mission.setExecutor(executor, stepId);
    return mission;
  }

  get id(): string {
    return this.#state.id;
  }

  get goal(): string {
    return this.#state.goal;
  }

  get status(): MissionStatus {
    return this.#state.status;
  }

  /** Why it failed or stalled. */
  get reason(): string | undefined {
    return this.#state.reason;
  }

  /** With a client, the chain that the room runs for it. */
  get chainId(): string | undefined {
    return this.#state.chain_id;
  }

  get steps(): MissionStep[] {
    return this.#state.steps.map(viewOf);
  }

  /** Oldest first. */
  get auditLog(): MissionAuditRecord[] {
    return structuredClone(this.#state.auditLog);
  }

  get session(): Session {
    return this.#session;
  }

  get model(): Setup['model'] {
    return this.#setup.model;
  }

  get executor(): Executor | undefined {
    return this.#setup.executor;
  }

  get autoPlan(): boolean {
    return this.#setup.autoPlan ?? true;
  }

  get stallPolicy(): StallPolicy {
    return { ...this.#setup.stallPolicy, ...withDefaults(this.#setup.stallPolicy) };
  }

  get hooks(): MissionHooks {
    return { ...this.#setup.hooks };
  }

  /** Sets the default executor, or that of one step. In a running mission it serves from the next attempt on. */
  setExecutor(executor: Executor, stepId?: string): this {
    const { step_id } = parseInput(assignmentSchema, { executor, step_id: stepId });
    if (step_id === undefined) {
      refuseIgnored({ ...this.#setup, executor });
      this.#setup = { ...this.#setup, executor };
    } else if (this.#state.steps.some(({ spec }) => spec.step_id === step_id)) {
      this.#assign(step_id, executor);
    } else {
      throw new SocietyError('not_found', `The mission has no step "${step_id}" to give an executor to.`);
    }
    return this;
  }

  /** Runs whatever is not done or skipped, until the mission has succeeded, failed or stalled. */
  async run(options: RunOptions = {}): Promise<this> {
    const given = parseInput(runOptionsSchema, options);
    const { model = this.#setup.model, approve = this.#setup.approve, signal = new AbortController().signal } = given;
    const setup = { ...this.#setup, model, approve };
    const state = this.#state;
    if (given.model !== undefined && state.steps.length > 0) refuseIdleModel(setup);
    const journal = new Journal(
      this,
      state.auditLog,
      { ...setup.hooks, escalate: setup.stallPolicy?.escalate },
      signal,
    );
    await this.#exclusively(async () => {
      if (state.status === 'succeeded') return;
      if (signal.aborted) throw abortedRun(signal.reason);
      const ownExecutorOf = (stepId: string) => this.#stepExecutors.get(stepId) ?? this.#setup.executor;
      const { planner, agent } = await modelRoles(setup, state, ownExecutorOf);
      const executorOf = (stepId: string) => ownExecutorOf(stepId) ?? agent;
      await runMission({ state, session: this.#session, setup, journal, signal, executorOf }, planner);
    });
    // Outside the lock, so that `escalate` can mend the cause and run the mission again.
    await journal.runHooks();
    return this;
  }

  /** Replaces the file in one step, and resolves once it is on disk. Hooks and executors may call it. */
  save(path: string): Promise<void> {
    const { stallPolicy, autoPlan } = this.#setup;
    const saved = { mission: this.#state, session: this.#session, stallPolicy: withDefaults(stallPolicy), autoPlan };
    return writeMissionFile(path, saved);
  }

  /** Becomes the mission that was saved in a file, keeping its own executors, hooks, model and client. */
  async resume(path: string): Promise<this> {
    await this.#exclusively(async () => {
      const saved = await readMissionFile(path);
      const { autoPlan = saved.autoPlan, stallPolicy: own = {} } = this.#setup;
      const chosen = Object.entries(own).filter(([, value]) => value !== undefined);
      this.#setup = { ...this.#setup, autoPlan, stallPolicy: { ...saved.stallPolicy, ...Object.fromEntries(chosen) } };
      this.#session = saved.session;
      this.#state = bringToRest(saved.mission);
      this.#state.auditLog.push({ time: Date.now(), event: 'mission_resumed' });
    });
    return this;
  }

  stepSummary(): Record<string, MissionStepStatus> {
    return Object.fromEntries(this.#state.steps.map(({ spec, progress }) => [spec.step_id, progress.status]));
  }

  /** A mission with a new ID that goes on from the same point. It shares the session, unless `deep`. */
  clone(options: { deep?: boolean } | boolean = {}): Mission {
    const { deep } = parseInput(cloneOptionsSchema, typeof options === 'boolean' ? { deep: options } : options);
    if (deep) requireJson(this.#session);
    const copy = new Mission({ goal: this.goal, ...this.#setup });
    copy.#state = bringToRest({ ...structuredClone(this.#state), id: copy.id, chain_id: undefined });
    copy.#session = deep ? structuredClone(this.#session) : this.#session;
    copy.#stepExecutors = new Map(this.#stepExecutors);
    return copy;
  }

  print(): this {
    console.log(this.toString());
    return this;
  }

  toString(): string {
    return describeMission(this.#state);
  }

  toJSON(): Pick<Mission, 'id' | 'goal' | 'status' | 'reason' | 'steps' | 'session' | 'auditLog'> {
    const { id, goal, status, reason, steps, session, auditLog } = this;
    return { id, goal, status, reason, steps, session, auditLog };
  }

  [inspect.custom](): string {
    return this.toString();
  }

  #assign(stepId: string, executor: Executor): void {
    if (this.#setup.client) refuseBesideClient(`step "${stepId}": executor`);
    this.#stepExecutors.set(stepId, executor);
  }

  async #exclusively(task: () => Promise<void>): Promise<void> {
    if (this.#isBusy) {
      throw new SocietyError(
        'invalid_state',
        'The mission is already running or resuming. Wait for that, or clone it.',
      );
    }
    this.#isBusy = true;
    try {
      await task();
    } finally {
      this.#isBusy = false;
    }
  }
}
