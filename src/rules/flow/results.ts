/** What each step is given, and what a step with children shows as its result. */
import { type Hash, hashOfParts } from '../../protocol/codec.js';
import type { Content } from '../../protocol/content.js';
import { isJudge, type StepNode } from '../chain/graph.js';
import { isSettled, type ResultRecord } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';

/** A result under the ID that it is given as. A group's, for one, is that of its last step. */
export interface Input {
  readonly id: string;
  readonly node: StepNode;
}

/** An output that is made of others is never stored: it is their JSON, in pieces. */
export type ShownResult = Omit<ResultRecord, 'act' | 'output'> & { readonly output?: Content | readonly Content[] };

/** The one child whose result is also its parent's, if there is one. */
function soleSourceOf(chain: ChainState, node: StepNode): StepNode | undefined {
  if (node.form === 'repeat') return chain.childrenOf(node).at(-1);
  const last = node.form === 'group' ? chain.lastStepsOf(node) : [];
  return last.length === 1 ? last[0] : undefined;
}

/** A step that was skipped, or that gave none, has the output `null`. */
export function* outputOf(chain: ChainState, node: StepNode): Generator<Content> {
  const source = soleSourceOf(chain, node);
  if (chain.step(node).status !== 'completed') yield 'null';
  else if (source) yield* outputOf(chain, source);
  else if (node.form === 'fan_out' || node.form === 'group') {
    const isList = node.form === 'fan_out';
    yield isList ? '[' : '{';
    for (const [at, child] of (isList ? chain.childrenOf(node) : chain.lastStepsOf(node)).entries()) {
      if (at > 0) yield ',';
      if (!isList) yield `${JSON.stringify(child.id.slice(node.id.length + 1))}:`;
      yield* outputOf(chain, child);
    }
    yield isList ? ']' : '}';
  } else yield chain.resultOf(node)?.output ?? 'null';
}

export function shownResultOf(chain: ChainState, node: StepNode): ShownResult | undefined {
  if (node.form === 'agent' || node.form === 'signal') return chain.resultOf(node);
  if (node.form === 'sleep' || chain.step(node).status !== 'completed') return undefined;
  const source = soleSourceOf(chain, node);
  if (!source) return { memo: '', artifacts: [], output: [...outputOf(chain, node)] };
  const result = shownResultOf(chain, source);
  // The usage stays with the child, or a sum over the steps would count it twice.
  return result && { ...result, cost: undefined, tokens: undefined };
}

/**
 * The steps that stand in for a review that has no result, without any in `seen`. It does not recurse, since reviews of
 * reviews can be thousands deep, and in a peer's plan can form a cycle.
 */
function* subjectsBehind(chain: ChainState, review: StepNode, seen: Set<StepNode>): Generator<StepNode> {
  const stack = [review];
  for (let step = stack.pop(); step; step = stack.pop()) {
    if (seen.has(step)) continue;
    seen.add(step);
    if (!isJudge(step) || chain.resultOf(step)) yield step;
    else for (const subject of step.subjects.toReversed()) stack.push(subject);
  }
}

/** The results that a dependant gets for one of its dependencies. */
function resultsFor(chain: ChainState, node: StepNode, seen: Set<StepNode>, id = node.id): Input[] {
  const all = (steps: readonly StepNode[]): Input[] => steps.flatMap((step) => resultsFor(chain, step, seen));
  const step = chain.step(node);
  if (chain.resultOf(node)) return [{ id, node }, ...(isSettled(step) ? all(chain.lastStepsOf(node)) : [])];
  if (isJudge(node)) return all([...subjectsBehind(chain, node, seen)]);
  if (step.status !== 'completed') return [];
  const source = soleSourceOf(chain, node);
  if (source) return resultsFor(chain, source, seen, id);
  return node.form === 'group' ? [{ id, node }, ...all(chain.lastStepsOf(node))] : all(chain.childrenOf(node));
}

/** A child that waits for none of its siblings starts from what its parent was given. */
function inheritedBy(chain: ChainState, { parent, needs, index = 0 }: StepNode): Input[] {
  if (!parent || needs.length > 0) return [];
  const given = inputsOf(chain, parent);
  if (parent.form === 'agent') return [...given, { id: parent.id, node: parent }];
  const roundBefore = parent.form === 'repeat' ? chain.childrenOf(parent)[index - 1] : undefined;
  return roundBefore ? [...given, ...resultsFor(chain, roundBefore, new Set())] : given;
}

export function inputsOf(chain: ChainState, node: StepNode): Input[] {
  const direct = [...node.outerInputs, ...node.needs.map(({ on }) => on)];
  const seen = new Set<StepNode>();
  const inputs = [...inheritedBy(chain, node), ...direct.flatMap((step) => resultsFor(chain, step, seen))];
  return inputs.length > 1 ? [...new Map(inputs.map((input) => [input.node, input])).values()] : inputs;
}

/** An input's result, with those of the steps that it approved and that are no inputs themselves. */
export interface GivenResult {
  readonly id: string;
  readonly result: ShownResult;
  readonly subjects?: readonly GivenResult[];
}

/** The results of a step's dependencies. A skipped one has none. */
export function givenResults(chain: ChainState, node: StepNode): GivenResult[] {
  const given = (id: string, source: StepNode, subjects?: GivenResult[]): GivenResult[] => {
    const result = shownResultOf(chain, source);
    return result ? [{ id, result, subjects }] : [];
  };
  const inputs = inputsOf(chain, node);
  const direct = new Set(inputs.map((input) => input.node));
  return inputs.flatMap((input) => {
    const approved = input.node.subjects.flatMap((subject) => (direct.has(subject) ? [] : given(subject.id, subject)));
    return given(input.id, input.node, approved.length > 0 ? approved : undefined);
  });
}

/** The signed results that a step is given: those of its inputs, and of what the reviews among them approved. */
export function inputResults(chain: ChainState, node: StepNode): ResultRecord[] {
  const steps = new Set(inputsOf(chain, node).flatMap((input) => [input.node, ...input.node.subjects]));
  return [...steps].flatMap((step) => chain.resultOf(step) ?? []);
}

export const inputActs = (chain: ChainState, node: StepNode): Hash[] =>
  inputResults(chain, node)
    .map(({ act }) => act)
    .sort();

/** The items, parameters or steps with which a parent started, as their text or its CID. Empty if it had none. */
export function startValueOf(chain: ChainState, parent: StepNode): string[] {
  const value = chain.decisionAt(parent, 'start')?.value;
  return value === undefined ? [] : [typeof value === 'string' ? value : value.cid];
}

/** Names exactly what a step is given: the acts that delivered its inputs, and the items and parameters around it. */
export function inputsDigest(chain: ChainState, node: StepNode): Hash {
  const values: string[] = [];
  for (let outer = node.parent; outer; outer = outer.parent) values.push(...startValueOf(chain, outer));
  return hashOfParts(chain.id, node.id, inputActs(chain, node), ...values);
}
