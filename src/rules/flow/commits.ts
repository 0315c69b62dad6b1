/** Whose commits a step starts from. A result's commits hold all the work before it, so only the latest are listed. */
import { commitsAmong } from '../../protocol/workspace.js';
import { isJudge, type StepNode } from '../chain/graph.js';
import type { ResultRecord } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';

export interface Commits {
  readonly step_id: string;
  readonly agent: string;
  readonly head: string;
  /** Of the bundle. */
  readonly cid: string;
}

export function commitsOf(chain: ChainState, node: StepNode, result: ResultRecord | undefined): Commits | undefined {
  const named = result && !isJudge(node) ? commitsAmong(result.artifacts) : undefined;
  return named && { step_id: node.id, agent: chain.step(node).agent ?? '', head: named.head, cid: named.cid };
}

/** A moment in a step's course. Its `result` comes after its `start` and before any children that it adds. */
type Point = readonly [moment: 'start' | 'result' | 'end', node: StepNode];

const endsOf = (nodes: readonly StepNode[]): Point[] => nodes.map((node) => ['end', node]);
const lastOf = (siblings: Iterable<StepNode>): StepNode[] => [...siblings].filter(({ neededBy }) => !neededBy.length);

function beforeStart(chain: ChainState, { needs, outerInputs, parent, index = 0 }: StepNode): Point[] {
  const named = endsOf([...outerInputs, ...needs.map(({ on }) => on)]);
  if (!parent || needs.length > 0) return named;
  const roundBefore = parent.form === 'repeat' ? chain.childrenOf(parent)[index - 1] : undefined;
  return [...named, roundBefore ? ['end', roundBefore] : ['result', parent]];
}

/** Nothing builds on the children of a step that was skipped. */
function beforeEnd(chain: ChainState, node: StepNode): Point[] {
  if (chain.step(node).status === 'skipped') return [['start', node]];
  const children = chain.childrenOf(node);
  if (children.length === 0) return [['result', node]];
  return endsOf(node.form === 'repeat' ? children.slice(-1) : lastOf(children));
}

/** In the order of their step IDs, so that every member merges them alike. */
function latestBefore(chain: ChainState, from: Point[], counts: (node: StepNode) => boolean): Commits[] {
  const seen = { start: new Set<StepNode>(), result: new Set<StepNode>(), end: new Set<StepNode>() };
  const found: Commits[] = [];
  for (let point = from.pop(); point; point = from.pop()) {
    const [moment, node] = point;
    if (seen[moment].has(node)) continue;
    seen[moment].add(node);
    const commits = moment === 'result' && counts(node) ? commitsOf(chain, node, chain.resultOf(node)) : undefined;
    if (commits) found.push(commits);
    else if (moment === 'result') from.push(['start', node]);
    else for (const earlier of (moment === 'start' ? beforeStart : beforeEnd)(chain, node)) from.push(earlier);
  }
  return found.sort((a, b) => (a.step_id < b.step_id ? -1 : 1));
}

/** With the work under review, if the step is a review or a check. */
export const commitsBefore = (chain: ChainState, node: StepNode): Commits[] =>
  latestBefore(chain, [['start', node]], () => true);

/** The accepted work of the whole chain, or up to the end of one step. */
export function acceptedCommits(chain: ChainState, last?: StepNode): Commits[] {
  const ends = endsOf(last ? [last] : lastOf(chain.plan.values()));
  return latestBefore(chain, ends, (node) => chain.step(node).status === 'completed');
}
