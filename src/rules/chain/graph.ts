/** A stored plan as a graph, in which each step points directly at its dependencies, dependents and reviews. */
import { kindFieldsOf } from '../../mission-kinds/index.js';
import type { PlanStep } from './plan.js';

/** A review needs its own group's work only to be `submitted`. Every other need is for a step to be `done`. */
export interface Need {
  readonly step: StepNode;
  readonly on: StepNode;
  readonly until: 'submitted' | 'done';
}

export interface StepNode {
  readonly id: string;
  readonly spec: PlanStep;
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
export function linkSteps(steps: readonly PlanStep[]): Graph {
  const graph = new Map<string, StepNode>();
  for (const spec of steps) {
    const isOfKind = kindFieldsOf(spec) !== undefined;
    const profile = spec.requirements || isOfKind ? JSON.stringify([spec.requirements, isOfKind]) : '';
    graph.set(spec.step_id, {
      id: spec.step_id,
      spec,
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
      const need: Need = { step, on, until: isReview(step) && on.group === step.group ? 'submitted' : 'done' };
      step.needs.push(need);
      on.neededBy.push(need);
    }
  }
  return graph;
}

export function isReview(step: StepNode): boolean {
  return step.spec.kind === 'review';
}

const knownSiblings = new WeakMap<StepNode, StepNode[]>();

/** The other reviews that share a subject with a review. */
export function siblingsOf(review: StepNode): StepNode[] {
  let siblings = knownSiblings.get(review);
  if (!siblings) {
    siblings = [...new Set(review.subjects.flatMap(({ reviews }) => reviews))].filter((other) => other !== review);
    knownSiblings.set(review, siblings);
  }
  return siblings;
}
