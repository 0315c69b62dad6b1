/** A chain's steps: those of its plan, and those that the recorded decisions add, whether or not these were right. */
import { LIMITS } from '../protocol/limits.js';
import type { Json } from '../values/json.js';
import type { Blobs } from './blobs.js';
import type { ChainDoc } from './doc.js';
import { type Form, formOf, type Layout, layoutOf, type Spec } from './layout.js';
import { quote, type Report } from './problems.js';
import { ONLY, type RecordOf } from './records.js';

export interface Decided extends Omit<RecordOf<'decisions'>, 'step'> {
  readonly number: number;
  readonly step: Step;
  /** How many steps the chain had just before it. */
  readonly size: number;
}

interface Item {
  readonly value: Json;
  readonly index: number;
}

/** The steps of one list, by the names that they have in it. */
type Members = ReadonlyMap<string, Step>;

const NO_MEMBERS: Members = new Map();

export class Step {
  readonly form: Form;
  readonly isReview: boolean;
  /** Whether an agent's result added it. */
  readonly isProposed: boolean;
  /** Its dependencies and its subjects. */
  readonly needs = new Set<Step>();
  readonly neededBy: Step[] = [];
  readonly subjects = new Set<Step>();
  readonly reviews: Step[] = [];
  /** Itself, and the reviews and subjects that are connected to it. They complete together. */
  group: ReadonlySet<Step> = new Set();
  /** The names of its dependencies outside its group. */
  outer: readonly string[] = [];
  readonly children: Step[] = [];
  members = NO_MEMBERS;
  /** The members that give it its result, by name. */
  lastMembers = NO_MEMBERS;
  /** As of the end of the latest commit: its last decision, and its last of each type. */
  last: Decided | undefined;
  readonly latest: Partial<Record<Decided['type'], Decided>> = {};

  constructor(
    readonly id: string,
    readonly spec: Spec,
    readonly parent?: Step,
    /** Its number, if it is an item or a round. */
    readonly index = 0,
    /** Of the nearest fan-out around it. */
    readonly item: Item | undefined = parent?.item,
  ) {
    this.form = formOf(spec);
    this.isReview = spec.kind === 'review';
    this.isProposed = parent !== undefined && (parent.form === 'agent' || parent.isProposed);
  }

  /** A review, or a check. Both can send work back, and only a review must be independent. */
  get isJudge(): boolean {
    return this.subjects.size > 0;
  }

  get usesPlan(): boolean {
    return this.form === 'group' && this.spec.params !== undefined;
  }

  get roundBefore(): Step | undefined {
    return this.parent?.form === 'repeat' ? this.parent.children[this.index - 1] : undefined;
  }

  /** Whether it is a judge that needs `other` only to have delivered, since the two complete together. */
  isJudgedWith(other: Step): boolean {
    return this.isJudge && other.group === this.group;
  }
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function membersOf(layout: Layout, parent?: Step): Members {
  const prefix = parent ? `${parent.id}/` : '';
  const members = new Map(layout.map(({ spec }) => [spec.step_id, new Step(prefix + spec.step_id, spec, parent)]));
  const stepOf = ({ spec }: Layout[number]): Step => members.get(spec.step_id) as Step;
  for (const entry of layout) {
    const step = stepOf(entry);
    step.outer = entry.outer;
    for (const need of entry.needs.map(stepOf)) {
      step.needs.add(need);
      need.neededBy.push(step);
    }
    for (const subject of entry.subjects.map(stepOf)) {
      step.subjects.add(subject);
      subject.reviews.push(step);
    }
  }
  return members;
}

export class Plan {
  readonly #steps = new Map<string, Step>();
  readonly #top: Members;
  #decisions = 0;

  private constructor(
    layout: Layout,
    private readonly doc: ChainDoc,
    private readonly blobs: Blobs,
  ) {
    this.#top = membersOf(layout);
    for (const step of this.#top.values()) this.#add(step);
  }

  /** Nothing if the doc has no header, or its plan is malformed or names an unknown step. */
  static of(doc: ChainDoc, blobs: Blobs, report: Report): Plan | undefined {
    const stored = doc.header.get(ONLY)?.plan;
    const layout = layoutOf(parseJson(blobs.text(stored ?? '', report) ?? ''));
    return layout?.every(({ outer }) => outer.length === 0) ? new Plan(layout, doc, blobs) : undefined;
  }

  get(id: string): Step | undefined {
    return this.#steps.get(id);
  }

  values(): Iterable<Step> {
    return this.#steps.values();
  }

  /** What a name means at a step. The steps of a used plan, and those that a result gave, see none around them. */
  named(name: string, { parent }: Step): Step | undefined {
    if (!parent) return this.#top.get(name);
    return (
      parent.members.get(name) ?? (parent.usesPlan || parent.form === 'agent' ? undefined : this.named(name, parent))
    );
  }

  /** Takes in the decisions of the doc's latest commit. Nothing if the steps cannot be known from here on. */
  advance(report: Report): Decided[] | undefined {
    const { changes } = this.doc.decisions;
    const count = [...changes.values()].filter(({ before }) => !before).length;
    const decisions: Decided[] = [];
    while (decisions.length < count) {
      const number = ++this.#decisions;
      const record = changes.get(String(number))?.after;
      const step = record && this.get(record.step);
      if (!record || !step) {
        report('Intact', `decision ${number} is ${record ? 'about no step of the plan' : 'missing'}`, record?.step);
        return undefined;
      }
      const decided = { ...record, number, step, size: this.#steps.size };
      const obstacle = this.#grow(decided, report);
      if (obstacle) {
        report('Order', `decision ${number} adds steps, but ${obstacle}`, step.id);
        return undefined;
      }
      step.last = step.latest[decided.type] = decided;
      decisions.push(decided);
    }
    return decisions;
  }

  /**
   * Why a chain of `size` steps cannot give a step children, if it cannot. `given` is the list of its items or steps, or
   * the number of its round.
   */
  obstacleTo(step: Step, given: unknown, size: number): string | undefined {
    const count = step.form === 'repeat' ? 1 : Array.isArray(given) ? given.length : undefined;
    if (count === undefined) return 'they cannot be read';
    if (size + count > LIMITS.stepsPerChain) return `they pass the limit of ${LIMITS.stepsPerChain} steps`;
    const suffixes =
      step.form === 'repeat'
        ? [`[${given}]`]
        : step.form === 'fan_out'
          ? Array.from({ length: count }, (_, index) => `[${index}]`)
          : layoutOf(given)?.map(({ spec }) => `/${spec.step_id}`);
    if (!suffixes) return 'they cannot be read';
    const unusable = suffixes
      .map((suffix) => step.id + suffix)
      .find((id) => [...id].length > LIMITS.stepIdChars || (this.get(id) && this.get(id)?.parent !== step));
    return unusable && `the ID ${quote(unusable)} is taken or too long`;
  }

  #grow({ step, type, value, size }: Decided, report: Report): string | undefined {
    const { form, spec, children } = step;
    const adds = type === 'start' ? !step.latest.start : type === 'round' && form === 'repeat';
    if (!adds || form === 'signal' || form === 'sleep' || (form === 'agent' && value === undefined)) return undefined;
    const given =
      form === 'repeat' ? children.length : form === 'group' ? spec.steps : this.blobs.json(value ?? '', report)?.value;
    const obstacle = this.obstacleTo(step, given, size);
    if (obstacle) return obstacle;

    if (form === 'repeat') {
      const body = { ...spec, repeat: undefined, when: undefined };
      this.#add(new Step(`${step.id}[${children.length}]`, body, step, children.length));
    } else if (form === 'fan_out') {
      const body = { ...spec, for_each: undefined, max_parallel: undefined };
      for (const [index, value] of (given as Json[]).entries())
        this.#add(new Step(`${step.id}[${index}]`, body, step, index, { value, index }));
    } else {
      const layout = layoutOf(given) as Layout;
      step.members = membersOf(layout, step);
      step.lastMembers = new Map([...step.members].filter((_, at) => layout[at]?.isLast));
      for (const member of step.members.values()) this.#add(member);
    }
    return undefined;
  }

  #add(step: Step): void {
    this.#steps.set(step.id, step);
    step.parent?.children.push(step);
    if (step.group.size > 0) return;
    const group = new Set([step]);
    for (const member of group) {
      member.group = group;
      for (const other of [...member.subjects, ...member.reviews]) group.add(other);
    }
  }
}
