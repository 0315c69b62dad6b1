/** The values that an expression sees from one step. All of them are final, so its answer never changes. */
import QuickLRU from 'quick-lru';
import { type Content, sizeOfPieces } from '../../protocol/content.js';
import { LIMITS } from '../../protocol/limits.js';
import { type Bindings, evaluate } from '../../values/evaluate.js';
import type { Json, JsonObject } from '../../values/json.js';
import type { StepNode } from '../chain/graph.js';
import { isSettled } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { stepCalled } from './children.js';
import { outputOf } from './results.js';

/** The items of a fan-out all read the same few values, which may be large. */
const VALUES_KEPT = 16;
const BYTES_PER_UNIT_OF_COST = 8;

const parsedValues = new WeakMap<ChainState, QuickLRU<StepNode | Content, Json | undefined>>();

/** The JSON of the parameters in force at a step: those of the plan that a group around it uses, or else the chain's. */
export function paramsAt(chain: ChainState, { parent }: StepNode): Content | undefined {
  if (!parent) return chain.header.args;
  const isUsedPlan = parent.form === 'group' && parent.spec.params;
  return isUsedPlan ? chain.decisionAt(parent, 'start')?.value : paramsAt(chain, parent);
}

export class Scope {
  /** Of all that has been read and evaluated, in the units of `evaluate`. */
  cost = 0;

  constructor(
    private readonly chain: ChainState,
    private readonly node: StepNode,
  ) {}

  /** `round` is for `until`, which also sees that round's output. */
  evaluate(source: string, round?: StepNode): { value: Json } | { fault: string } {
    const { chain, node } = this;
    const outputAt = (step: StepNode) => () => this.#read(step, () => [...outputOf(chain, step)]);
    const bindings: Bindings = {
      params: () => {
        const params = paramsAt(chain, node) ?? '{}';
        return (this.#read(params, () => [params]) ?? {}) as JsonObject;
      },
      step: (name) => {
        const step = stepCalled(chain.graph, node.parent, name);
        if (!step || !isSettled(chain.step(step))) return undefined;
        return { status: chain.step(step).status, output: outputAt(step) };
      },
      item: node.item,
      output: round && outputAt(round),
    };
    const outcome = evaluate(source, bindings);
    this.cost += outcome.cost;
    return outcome;
  }

  #read(key: StepNode | Content, piecesOf: () => Content[]): Json | undefined {
    const cache = parsedValues.get(this.chain) ?? new QuickLRU({ maxSize: VALUES_KEPT });
    parsedValues.set(this.chain, cache);
    if (cache.has(key)) return cache.get(key);

    const pieces = piecesOf();
    const bytes = sizeOfPieces(pieces);
    this.cost += bytes / BYTES_PER_UNIT_OF_COST;
    const value = bytes > LIMITS.contentBytes ? undefined : this.chain.parse(pieces);
    cache.set(key, value);
    return value;
  }
}
