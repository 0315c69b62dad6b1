/** A stored plan as a graph, in which each step points directly at its dependencies, dependents and reviews. */
import { kindFieldsOf } from '../../mission-kinds/index.js';
import type { Json } from '../../values/json.js';
import { type Form, formOf } from '../flow/forms.js';
import type { PlanStep } from './plan.js';

/** A review needs its own group's work only to be `submitted`. Every other need is for a step to be `done`. */
export interface Need {
  readonly step: StepNode;
  readonly on: StepNode;
  readonly until: 'submitted' | 'done';
}

/** Where a step that was added stands in its chain. */
export interface Place {
  readonly parent?: StepNode;
  /** For an item or a round, its number. */
  readonly index?: number;
  /** Of the nearest fan-out around it. */
  readonly item?: { readonly value: Json; readonly index: number };
  /** Dependencies outside its group. They were done before the group began, so they are only inputs. */
  readonly outerInputs?: readonly StepNode[];
  /** Of its chain's workspace. */
  readonly repo?: string;
}

export interface StepNode extends Place {
  readonly id: string;
  readonly spec: PlanStep;
  readonly form: Form;
  readonly outerInputs: readonly StepNode[];
  /** Steps with equal profiles suit the same capabilities and reputations. */
  readonly profile: string;
  readonly needs: Need[];
  readonly neededBy: Need[];
  /** For a review, the steps that it judges. */
  readonly subjects: StepNode[];
  /** For a subject, the reviews that judge it. */
  readonly reviews: StepNode[];
  /**
   * The reviews and subjects that are connected to this one, itself included; empty if it is neither. They complete
   * together, since any of the reviews could yet send back work that another has approved.
   */
  group: StepNode[];
}

export type Graph = ReadonlyMap<string, StepNode>;

function gatherGroup(start: StepNode): void {
  const members = new Set([start]);
  for (const member of members) for (const other of [...member.subjects, ...member.reviews]) members.add(other);
  const group = [...members];
  for (const member of group) member.group = group;
}

/** Throws if a step names one that is not there. `checkPlan` says so more helpfully, before a plan is stored. */
export function linkSteps(steps: readonly PlanStep[], placeOf: (at: number) => Place = () => ({})): Graph {
  const graph = new Map<string, StepNode>();
  for (const [at, spec] of steps.entries()) {
    const { parent, index, item, outerInputs = [], repo = parent?.repo } = placeOf(at);
    const isOfKind = kindFieldsOf(spec) !== undefined;
    const profile =
      spec.requirements || isOfKind || spec.run ? JSON.stringify([spec.requirements, isOfKind, spec.run]) : '';
    graph.set(spec.step_id, {
      id: spec.step_id,
      spec,
      form: formOf(spec),
      parent,
      index,
      item,
      outerInputs,
      repo,
      profile,
      needs: [],
      neededBy: [],
      subjects: [],
      reviews: [],
      group: [],
    });
  }
  const nodeOf = (id: string): StepNode => {
    const node = graph.get(id);
    if (!node) throw new Error(`the plan has no step "${id}"`);
    return node;
  };

  for (const review of graph.values()) {
    for (const subject of (review.spec.reviews ?? []).map(nodeOf)) {
      review.subjects.push(subject);
      subject.reviews.push(review);
    }
  }
  for (const step of graph.values()) if (step.subjects.length > 0 && step.group.length === 0) gatherGroup(step);
  for (const step of graph.values()) {
    for (const on of new Set([...step.spec.depends_on.map(nodeOf), ...step.subjects])) {
      const need: Need = { step, on, until: isJudge(step) && on.group === step.group ? 'submitted' : 'done' };
      step.needs.push(need);
      on.neededBy.push(need);
    }
  }
  return graph;
}

export function isReview(step: StepNode): boolean {
  return step.spec.kind === 'review';
}

/** A review, or a verification that names its subjects. Only a review must be independent, and must give a verdict. */
export function isJudge(step: StepNode): boolean {
  return step.subjects.length > 0;
}

/** Whether an agent's result added it, and not the plan's author. */
export function isProposed({ parent }: StepNode): boolean {
  return parent !== undefined && (parent.form === 'agent' || isProposed(parent));
}

const knownSiblings = new WeakMap<StepNode, StepNode[]>();

/** The other reviews that share a subject with a review. */
export function siblingsOf(review: StepNode): StepNode[] {
  let siblings = knownSiblings.get(review);
  if (!siblings) {
    const judges = new Set(isReview(review) ? review.subjects.flatMap(({ reviews }) => reviews) : []);
    siblings = [...judges].filter((other) => other !== review && isReview(other));
    knownSiblings.set(review, siblings);
  }
  return siblings;
}

/** A named command does it, which costs nothing and reports nothing. */
export const costsNothing = ({ spec }: StepNode): boolean => spec.run !== undefined;
