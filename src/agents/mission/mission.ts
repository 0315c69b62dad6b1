import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import type { LanguageModel } from 'ai';
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { HeldFile } from '../../files/streams.js';
import { type SavedArtifact, saveArtifact } from '../../operations/attach.js';
import { filesOf } from '../../operations/client.js';
import { parseInput } from '../../operations/parse.js';
import type { Question } from '../../operations/questions.js';
import type { Approval, HeldStep } from '../../operations/shapes.js';
import { LIMITS } from '../../protocol/limits.js';
import type { plainStepSchema } from '../../rules/chain/plan.js';
import { readStepAnswer } from '../answer.js';
import { failedAttempt, isCheck } from '../failed-attempt.js';
import { modelAgent } from '../models/agent.js';
import { outcomeOf } from '../models/outcome.js';
import { type SdkAgent, sdkAgentHandler } from '../models/sdk-agent.js';
import { modelPlanner } from '../planning/model-planner.js';
import { Audit } from './audit.js';
import { keptFile, redelivered } from './files.js';
import { readMissionFile, requireJson, writeMissionFile } from './mission-file.js';
import type { Executor, MISSION_HOOKS, RunOptions, Session, Setup, STEP_HOOKS, StallAction } from './options.js';
import * as options from './options.js';
import { orderedPlan } from './planning.js';
import { abortedRun, runMission } from './run.js';
import type { MissionAuditRecord, MissionState, MissionStatus, MissionStep, MissionStepStatus } from './state.js';
import { inputsOf, isFinished, lookupOf, markIdle, untouched, viewOf } from './state.js';

type AnyExecutor = Executor | LanguageModel | SdkAgent | Mission;
export type MissionStepInput = z.input<typeof plainStepSchema> & { parallel?: boolean; executor?: AnyExecutor };

export interface StallPolicy extends Partial<Record<'onToolFailure' | 'onStepTimeout' | 'onMaxRetries', StallAction>> {
  /** Called once the mission has stalled, for each step that holds it up. */
  escalate?(mission: Mission, step: MissionStep): unknown;
}

/** Each is awaited. What one throws goes to the audit log, and the run goes on. */
export interface MissionHooks
  extends Partial<Record<(typeof MISSION_HOOKS)[number], (mission: Mission) => unknown>>,
    Partial<Record<(typeof STEP_HOOKS)[number], (step: MissionStep, mission: Mission) => unknown>> {
  onMissionStall?(mission: Mission, step: MissionStep): unknown;
}

export interface MissionOptions extends Omit<Setup, 'stallPolicy' | 'hooks'> {
  goal: string;
  steps?: MissionStepInput[];
  executor?: AnyExecutor;
  session?: Session;
  stallPolicy?: StallPolicy;
  hooks?: MissionHooks;
}

export interface ResumeOptions extends Omit<MissionOptions, 'goal' | 'steps' | 'session'> {
  /** The steps' own executors, by step ID. */
  executors?: Record<string, AnyExecutor>;
}

const STEPS_SHOWN = 50;
const CHARS_SHOWN = 200;
const cloneOptionsSchema = z.strictObject({ deep: z.boolean().default(false) });

/** Escapes control characters and the marks that reorder text, since others write the plans and errors. */
function oneLine(text: string): string {
  const kept = text.length > CHARS_SHOWN ? `${text.slice(0, CHARS_SHOWN).toWellFormed()}…` : text;
  const escaped = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return kept.replace(/\s+/g, ' ').replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escaped);
}

/** One goal, worked through once: in this process, or by a room's agents if it is given a `client`. */
export class Mission {
  #state: MissionState;
  #session: Session;
  #setup: Setup;
  /** By step ID, with the default executor under `undefined`. */
  #executors = new Map<string | undefined, Executor>();
  /** The step of another mission that this one carries out, if it is a copy made for that. */
  #outer?: HeldStep;
  #isBusy = false;

  constructor(given: MissionOptions) {
    options.refuseDynamicSteps(given?.steps);
    const { goal, steps = [], session, executor, ...setup } = parseInput(options.missionOptionsSchema, given ?? {});
    const model = steps.length > 0 && !options.mayReplan(setup) ? setup.model : undefined;
    options.refuseUnused(setup, { executor, session, concurrency: setup.concurrency, model });
    this.#setup = setup;
    this.#session = session ?? {};
    this.#state = { id: randomUUID(), goal, status: 'pending', steps: orderedPlan(steps), auditLog: [] };
    for (const step of [{ step_id: undefined, executor }, ...steps]) if (step.executor) this.#assign(step);
  }

  /** The mission that was saved in a file. Functions and models are not saved, so `given` supplies them again. */
  static async resume(path: string, given: ResumeOptions = {}): Promise<Mission> {
    parseInput(options.resumeOptionsSchema, given);
    const { executors = {}, ...setup } = given;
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
  get auditLog(): MissionAuditRecord[] {
    return structuredClone(this.#state.auditLog);
  }
  get session(): Session {
    return this.#session;
  }
  get model(): LanguageModel | undefined {
    return this.#setup.model;
  }
  get executor(): Executor | undefined {
    return this.#executors.get(undefined);
  }
  get autoPlan(): boolean {
    return this.#setup.autoPlan ?? true;
  }
  get stallPolicy(): StallPolicy {
    return { ...this.#setup.stallPolicy, ...options.actionsOf(this.#setup) };
  }
  get hooks(): MissionHooks {
    return { ...this.#setup.hooks };
  }

  /** Sets the default executor, or that of one step. In a running mission it serves from the next attempt on. */
  setExecutor(executor: AnyExecutor, stepId?: string): this {
    const { step_id } = parseInput(options.assignmentSchema, { executor, step_id: stepId });
    if (step_id !== undefined && !this.#state.steps.some(({ spec }) => spec.step_id === step_id)) {
      throw new SocietyError('not_found', `The mission has no step "${step_id}" to give an executor to.`);
    }
    this.#assign({ step_id, executor });
    return this;
  }

  /** Runs whatever is not done or skipped, until the mission has succeeded, failed or stalled. */
  async run(given: RunOptions = {}): Promise<this> {
    const own = this.#setup;
    const parsed = parseInput(options.runOptionsSchema, given);
    const {
      model = own.model,
      approve = own.approve,
      answer = own.answer,
      signal = new AbortController().signal,
    } = parsed;
    const state = this.#state;
    if (state.steps.length > 0 && !options.mayReplan(own)) options.refuseUnused(own, { model: parsed.model });
    const audit = new Audit(state.auditLog, this, own, signal);
    await this.#exclusively(async () => {
      if (state.status === 'succeeded') return;
      if (signal.aborted) throw abortedRun(signal.reason);
      if (!model) this.#refuseWithoutModel();
      const byModel = model && !own.client ? modelAgent({ model }) : undefined;
      const executorOf = (stepId: string) => this.#executors.get(stepId) ?? this.executor ?? byModel;
      const run = {
        ...own,
        approve,
        answer,
        state,
        session: this.#session,
        outer: this.#outer,
        audit,
        signal,
        executorOf,
      };
      await runMission(run, model ? modelPlanner(model) : undefined);
    });
    // The mission is no longer busy, so that `escalate` can fix the cause and run it again.
    await audit.runHooks();
    return this;
  }

  /** Replaces the file in one step, and resolves once it is on disk. Hooks and executors may call it. */
  save(path: string): Promise<void> {
    const settings = { stallPolicy: options.actionsOf(this.#setup), autoPlan: this.#setup.autoPlan };
    return writeMissionFile(path, { mission: this.#state, session: this.#session, ...settings });
  }

  /** Becomes the mission that was saved in a file, keeping its own executors, hooks, model and client. */
  async resume(path: string): Promise<this> {
    await this.#exclusively(async () => {
      const saved = await readMissionFile(path);
      const { autoPlan = saved.autoPlan, stallPolicy: own = {} } = this.#setup;
      const chosen = Object.entries(own).filter(([, value]) => value !== undefined);
      this.#setup = { ...this.#setup, autoPlan, stallPolicy: { ...saved.stallPolicy, ...Object.fromEntries(chosen) } };
      this.#session = saved.session;
      this.#state = markIdle(saved.mission);
      this.#state.auditLog.push({ time: Date.now(), event: 'mission_resumed' });
    });
    return this;
  }

  /** Writes out an artifact of one of its results, a folder as a folder. Executors and hooks may call it. */
  async saveArtifact(cid: string, path: string): Promise<SavedArtifact> {
    const texts = this.#state.steps.flatMap(({ progress }) => progress.result?.artifacts ?? []);
    const text = texts.find((artifact) => artifact.cid === cid)?.content;
    const file = text === undefined ? keptFile(this.#state.files, cid) : HeldFile.holding(Buffer.from(text), {});
    if (file)
      return saveArtifact(
        { download: async () => ({ ...file.listing, size: file.length, bytes: [file] }) },
        { cid, path },
      );
    if (this.#setup.client) return this.#setup.client.saveArtifact(cid, path);
    throw new SocietyError('not_found', `No result of this mission has the artifact ${cid}.`);
  }

  stepSummary(): Record<string, MissionStepStatus> {
    return Object.fromEntries(this.#state.steps.map(({ spec, progress }) => [spec.step_id, progress.status]));
  }

  /** A mission with a new ID that goes on from the same point. It shares the session, unless `deep`. */
  clone(given: { deep?: boolean } | boolean = {}): Mission {
    const { deep } = parseInput(cloneOptionsSchema, typeof given === 'boolean' ? { deep: given } : given);
    if (deep) requireJson(this.#session);
    const copy = new Mission({ goal: this.goal, ...this.#setup });
    copy.#state = markIdle({ ...structuredClone(this.#state), id: copy.id, chain_id: undefined });
    copy.#session = deep ? structuredClone(this.#session) : this.#session;
    copy.#executors = new Map(this.#executors);
    return copy;
  }

  print(): this {
    console.log(this.toString());
    return this;
  }

  toString(): string {
    const { id, goal, status, reason, steps } = this.#state;
    const note = (text?: string): string => (text ? ` (${oneLine(text)})` : '');
    const done = steps.filter(({ progress }) => progress.status === 'done').length;
    return [
      `Mission ${oneLine(id)}`,
      `  Goal:   ${oneLine(goal)}`,
      `  Status: ${status}${note(reason)}`,
      `  Steps:  ${steps.length === 0 ? 'not planned yet' : `${done} of ${steps.length} done`}`,
      ...steps.slice(0, STEPS_SHOWN).map(({ spec, progress: { status, waiting, error } }) => {
        return `    ${status.padEnd(8)} ${oneLine(spec.step_id)}: ${oneLine(spec.description)}${note(waiting?.detail ?? error)}`;
      }),
      ...(steps.length > STEPS_SHOWN ? [`    and ${steps.length - STEPS_SHOWN} more`] : []),
    ].join('\n');
  }

  toJSON(): Pick<Mission, 'id' | 'goal' | 'status' | 'reason' | 'steps' | 'session' | 'auditLog'> {
    const { id, goal, status, reason, steps, session, auditLog } = this;
    return { id, goal, status, reason, steps, session, auditLog };
  }

  [inspect.custom](): string {
    return this.toString();
  }

  #assign({ step_id, executor }: { step_id?: string; executor?: unknown }): void {
    options.refuseUnused(this.#setup, { [step_id ? `step "${step_id}": executor` : 'executor']: executor });
    if (executor === this) throw new SocietyError('invalid_input', 'executor: a mission cannot execute its own steps.');
    const given = executor as AnyExecutor;
    if (typeof given === 'function') this.#executors.set(step_id, given);
    else if (given instanceof Mission) this.#executors.set(step_id, given.#asExecutor());
    else if (typeof given === 'object' && 'generate' in given) this.#executors.set(step_id, sdkAgentHandler(given));
    else this.#executors.set(step_id, modelAgent({ model: given }));
  }

  /** Each step gets a fresh copy of this mission. The step's next attempt goes on with a copy that did not succeed. */
  #asExecutor(): Executor {
    const unfinished = new Map<string, Mission>();
    return async (step, { signal, requestApproval, ask }) => {
      const key = JSON.stringify([step.idempotency_key, step.inputs]);
      const copy = unfinished.get(key) ?? this.clone();
      if (!unfinished.delete(key)) {
        const goal = `${this.goal}\n\nYour task: ${step.description}`.slice(0, LIMITS.goalChars);
        const steps = this.#state.steps.map(({ spec }) => untouched(spec));
        copy.#state = { id: step.idempotency_key, goal, status: 'pending', steps, auditLog: [] };
        copy.#outer = step;
      }
      const askOuter = ({ step_id, action, description, details }: Approval) =>
        requestApproval(action, { step_id, description, details }).then(() => true);
      const { approve = askOuter, answer = ({ question, choices }: Question) => ask(question, { choices }) } =
        this.#setup;
      await copy.run({ signal, approve, answer }).finally(() => {
        if (copy.status !== 'succeeded') unfinished.set(key, copy);
      });
      if (copy.status !== 'succeeded') return failedAttempt(step, `Its mission ${copy.status}: ${copy.reason}`);
      const results = copy.#finalResults();
      const memo = results.map((result) => result.memo).join('\n\n');
      const artifacts = results.flatMap((result) => result.artifacts);
      if (step.kind === 'review') return outcomeOf(memo, step);
      const said = isCheck(step) ? readStepAnswer(memo, step) : '';
      if (typeof said !== 'string' && ('decision' in said || said.status === 'failed')) return said;
      const room = copy.#setup.client && filesOf(copy.#setup.client);
      return { memo, artifacts: await Promise.all(artifacts.map((one) => redelivered(one, copy.#state.files, room))) };
    };
  }

  /** The results that no later step built on, apart from verdicts. A check does not build on what it judges. */
  #finalResults(): NonNullable<MissionStep['result']>[] {
    const stepOf = lookupOf(this.#state.steps);
    const work = this.#state.steps.filter(({ spec, progress }) => progress.result && spec.kind !== 'review');
    const inputs = work.flatMap(({ spec }) =>
      inputsOf(spec, stepOf).filter(({ step_id }) => !spec.reviews?.includes(step_id)),
    );
    const used = new Set(inputs.flatMap((input) => [input, ...(input.subjects ?? [])]).map(({ step_id }) => step_id));
    return work.flatMap(({ spec, progress }) => (used.has(spec.step_id) ? [] : (progress.result ?? [])));
  }

  #refuseWithoutModel(): void {
    if (options.mayReplan(this.#setup)) {
      throw new SocietyError('invalid_input', 'stallPolicy: replan needs a model to plan with. Give the mission one.');
    }
    const { steps } = this.#state;
    const orphan = steps.find((step) => !isFinished(step) && !this.#executors.has(step.spec.step_id));
    if (this.#setup.client || this.executor || (!orphan && steps.length > 0)) return;
    const what = orphan ? `step "${orphan.spec.step_id}"` : 'the goal';
    throw new SocietyError('invalid_input', `executor: nothing can do ${what}. Give an executor, a model or a client.`);
  }

  async #exclusively(task: () => Promise<void>): Promise<void> {
    if (this.#isBusy)
      throw new SocietyError('invalid_state', 'The mission is already running or resuming. Wait for it.');
    this.#isBusy = true;
    try {
      await task();
    } finally {
      this.#isBusy = false;
    }
  }
}
