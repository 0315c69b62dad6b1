/** Replaces each `uses: ./file` with that file's steps and parameters, so that no path leaves this process. */
import { realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { SocietyError } from '../errors.js';
import { faultIn, parseInput } from '../operations/parse.js';
import { formatBytes, LIMITS } from '../protocol/limits.js';
import { type PlanStep, planStepsSchema } from '../rules/chain/plan.js';
import { type Path, PlanFault } from '../rules/flow/plan-fault.js';
import { choosePlan, GENERAL_TEMPLATES } from '../rules/templates.js';
import type { Params } from '../values/params.js';
import { conform } from './conform.js';
import type { Fields } from './data.js';
import { DataFile } from './data-file.js';
import { isFileName } from './file-name.js';
import { lineOf } from './lines.js';
import { planFields, planSchema, requireSteps } from './plan.js';
import { cannotRead, readSavedText } from './read-text.js';

/** Comments and indentation make a file larger than the plan in it. */
const MAX_FILE_BYTES = 4 * LIMITS.contentBytes;

const usedSchema = planSchema.partial({ goal: true }).extend({ steps: planStepsSchema.optional() });

interface Used {
  readonly goal?: string;
  readonly params: Params;
  readonly steps: PlanStep[];
  /** Of its steps, those in its groups included. */
  readonly count: number;
}

/** Where a list of steps was written. A program's own steps have no file. */
interface Place {
  readonly file?: DataFile;
  readonly fields: unknown;
  readonly folder: string;
  /** The real paths of this file and of those that use it, outermost first. */
  readonly open: readonly string[];
}

function shown(path: string): string {
  const near = relative(process.cwd(), path);
  return near.startsWith('..') || isAbsolute(near) ? path : near;
}

async function textOfUsed(path: string): Promise<string> {
  const stats = await stat(path);
  // A pipe or a device might never end.
  if (!stats.isFile()) throw new Error(stats.isDirectory() ? 'it is a folder' : 'it is not an ordinary file');
  if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than ${formatBytes(MAX_FILE_BYTES)}`);
  return readSavedText(path);
}

export class UsedFiles {
  readonly #read = new Map<string, Used>();
  readonly #files = new Map<readonly PlanStep[], DataFile>();
  readonly #settings: Fields;
  #count = 0;

  /** `outer` is the plan or mission that uses the files, and `file` is where that was written. */
  constructor(
    private readonly outer: Fields,
    private readonly file?: DataFile,
  ) {
    const { allowSelfReview = false, deputies, allow_self_review = allowSelfReview, on_max_retries = 'abort' } = outer;
    this.#settings = { allow_self_review, on_max_retries, deputies, budget: outer.budget, workspace: outer.workspace };
  }

  /** Paths are relative to the file at `path`, or else to the working folder. */
  async resolve(steps: readonly PlanStep[], path?: string): Promise<PlanStep[]> {
    // A pipe has a path too, but no folder of its own.
    const isFile = path !== undefined && (await stat(path).catch(() => undefined))?.isFile();
    const open = isFile ? [await realpath(path)] : [];
    const folder = open[0] === undefined ? process.cwd() : dirname(open[0]);
    return this.#resolve(steps, ['steps'], { file: this.file, fields: this.outer, folder, open });
  }

  /** For a fault in the steps that `resolve` gave: the same with its file and line, if that is a used file. */
  blame({ path, message }: PlanFault, steps: readonly PlanStep[]): SocietyError | undefined {
    let blamed: SocietyError | undefined;
    let file = this.file;
    let start = 0;
    let list: readonly PlanStep[] | undefined = steps;
    for (let at = 0; list && path[at] === 'steps'; at += 2) {
      const used = this.#files.get(list);
      if (used) {
        const user =
          file && ` It is used by ${file.name}, line ${lineOf(file.data, [...path.slice(start, at), 'uses'])}.`;
        blamed = used.blame(new PlanFault(message + (user ?? ''), path.slice(at)));
        [file, start] = [used, at];
      }
      list = list[path[at + 1] as number]?.steps;
    }
    return blamed;
  }

  async #resolve(steps: readonly PlanStep[], path: Path, place: Place): Promise<PlanStep[]> {
    const resolved: PlanStep[] = [];
    this.#count += steps.length;
    for (const [at, step] of steps.entries()) {
      const { uses, ...rest } = step;
      if (step.steps) resolved.push({ ...step, steps: await this.#resolve(step.steps, [...path, at, 'steps'], place) });
      else if (!isFileName(uses) || step.params) resolved.push(step);
      else {
        const { goal = '', params, steps: inner } = await this.#use(uses, [...path, at, 'uses'], place);
        resolved.push({ ...rest, description: step.description || goal, params, steps: inner });
      }
    }
    return resolved;
  }

  async #use(uses: string, path: Path, { file, fields, folder, open }: Place): Promise<Used> {
    function fault(message: string): SocietyError {
      const error = faultIn(fields, path, message);
      return file?.blame(error) ?? error;
    }
    const named = resolve(folder, uses);
    function refuse(error: unknown): never {
      throw fault(error instanceof SocietyError ? error.message : cannotRead(shown(named), error));
    }

    const real = await realpath(named).catch(refuse);
    if (open.includes(real))
      throw fault(`the files use one another: ${[...open.slice(open.indexOf(real)), real].map(shown).join(' → ')}`);
    let used = this.#read.get(real);
    if (used) this.#count += used.count;
    else used = await this.#parse(real, await textOfUsed(real).catch(refuse), open);
    // Files that each use the next one twice would otherwise unfold into billions of steps.
    if (this.#count > LIMITS.stepsPerChain)
      throw fault(`a plan is limited to ${LIMITS.stepsPerChain} steps, those of the files that it uses included`);
    return used;
  }

  async #parse(real: string, text: string, open: readonly string[]): Promise<Used> {
    const file = await DataFile.parse(shown(real), { text }, 'invalid_plan');
    const plan = file.check((data) => this.#planIn(data));
    const countBefore = this.#count;
    const place = { file, fields: plan, folder: dirname(real), open: [...open, real] };
    const steps = await this.#resolve(plan.steps, ['steps'], place);
    const used = { ...plan, steps, count: this.#count - countBefore };
    this.#files.set(steps, file);
    this.#read.set(real, used);
    return used;
  }

  #planIn(data: unknown): Omit<Used, 'count'> {
    const parsed = parseInput(usedSchema, conform(usedSchema, planFields(data)));
    const { goal, params = {}, steps, template, ...settings } = parsed;
    for (const [name, value] of Object.entries(settings)) {
      if (isDeepStrictEqual(value, this.#settings[name])) continue;
      const remedy = name === 'args' ? 'Give the values in "with", or as defaults' : 'Set it in the outermost plan';
      throw faultIn(parsed, [name], `it is for a whole chain, and cannot apply to a plan that another uses. ${remedy}`);
    }
    requireSteps(parsed);
    return { goal, params, steps: choosePlan({ steps, template }, '', GENERAL_TEMPLATES).steps };
  }
}
