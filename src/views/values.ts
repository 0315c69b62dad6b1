/** Stored JSON as callers are given it. */
import type { HeldStep } from '../operations/shapes.js';
import { LIMITS } from '../protocol/limits.js';
import type { StepNode } from '../rules/chain/graph.js';
import type { ChainState } from '../rules/chain/state.js';
import { paramsAt } from '../rules/flow/scope.js';
import { parseValue } from '../values/json.js';

/**
 * Gives `view` a field of its own with the value of some JSON. A long one is parsed only when it is read: each of 10,000
 * items is given the whole list, and few look at it.
 */
export function setValue<Field extends string>(view: { [F in Field]?: unknown }, field: Field, json: string): void {
  const set = (value: unknown): unknown => {
    Object.defineProperty(view, field, { value, enumerable: true, configurable: true, writable: true });
    return value;
  };
  const get = (): unknown => set(parseValue(json));
  if (json.length <= LIMITS.inlineTextBytes) get();
  else Object.defineProperty(view, field, { get, set, enumerable: true, configurable: true });
}

type Valued = Pick<HeldStep, 'params' | 'item' | 'index'>;

export function withValues<View extends Valued>(view: View, params: string | undefined, item: StepNode['item']): View {
  if (params !== undefined) setValue(view, 'params', params);
  return item ? Object.assign(view, { item: structuredClone(item.value), index: item.index }) : view;
}

/** Adds what a step has from the plan's parameters and from the fan-out around it. */
export function withGivenValues<View extends Valued>(view: View, chain: ChainState, node: StepNode): View {
  const params = paramsAt(chain, node);
  return withValues(view, params === undefined ? undefined : chain.text(params), node.item);
}
