import QuickLRU from 'quick-lru';
import type { Content } from '../../protocol/content.js';
import { type Json, parseValue } from '../../values/json.js';
import { readStoredSteps } from '../chain/chain-step.js';
import type { Graph, StepNode } from '../chain/graph.js';
import type { DecisionRecord, SignalRecord } from '../chain/records.js';
import type { Texts } from '../tables.js';
import { itemsOf, membersOf, requireNew, roundOf } from './children.js';
import { lastStepsOf } from './forms.js';

/** The items of a fan-out are all given the same parameters and inputs, which may be large. */
const TEXTS_KEPT = 4;
const NONE: readonly never[] = [];

/** All that the leader has decided about one step. */
interface Decided {
  readonly all: DecisionRecord[];
  readonly latest: Partial<Record<DecisionRecord['type'], DecisionRecord>>;
  readonly children: StepNode[];
  lastSteps?: StepNode[];
}

/** A chain's steps, which only grow: those of its plan, and those that its leader's decisions have added. */
export class StepTable {
  decisionCount = 0;
  signalCount = 0;
  #graph: Graph;
  /** The plan's own graph is shared, so it is copied before the first step is added. */
  #grown: Map<string, StepNode> | undefined;
  #texts: QuickLRU<string, string> | undefined;
  readonly #decided = new Map<StepNode, Decided>();
  readonly #signals = new Map<string, { all: SignalRecord[]; keys: Set<string | undefined> }>();

  constructor(
    readonly plan: Graph,
    private readonly blobs: Pick<Texts, 'text'>,
  ) {
    this.#graph = plan;
  }

  get graph(): Graph {
    return this.#graph;
  }

  node(id: string): StepNode {
    const node = this.#graph.get(id);
    if (!node) throw new Error(`the plan has no step "${id}"`);
    return node;
  }

  /** In the order in which people read them: each step is followed by its children. */
  *inOrder(steps: Iterable<StepNode> = this.plan.values()): Generator<StepNode> {
    for (const step of steps) {
      yield step;
      if (this.#decided.has(step)) yield* this.inOrder(this.childrenOf(step));
    }
  }

  childrenOf(node: StepNode): readonly StepNode[] {
    return this.#decided.get(node)?.children ?? NONE;
  }

  /** The children that give their results to a group, or to a step that expands. */
  lastStepsOf(node: StepNode): readonly StepNode[] {
    const decided = this.#decided.get(node);
    if (!decided?.children.length) return NONE;
    decided.lastSteps ??= lastStepsOf(decided.children.map(({ spec }) => spec)).map((id) => this.node(id));
    return decided.lastSteps;
  }

  decisionsAt(node: StepNode): readonly DecisionRecord[] {
    return this.#decided.get(node)?.all ?? NONE;
  }

  /** The latest of its type. */
  decisionAt(node: StepNode, type: DecisionRecord['type']): DecisionRecord | undefined {
    return this.#decided.get(node)?.latest[type];
  }

  /** A wait that has failed starts again when it is retried. Children are added only once. */
  hasStarted(node: StepNode): boolean {
    if (node.form === 'signal' && this.decisionsAt(node).at(-1)?.type === 'fail') return false;
    return this.decisionAt(node, 'start') !== undefined;
  }

  /** Undefined until it has come. */
  signalAwaitedBy(node: StepNode): SignalRecord | undefined {
    return this.#signals.get(node.spec.wait_for ?? '')?.all[(this.decisionAt(node, 'start')?.signal ?? 0) - 1];
  }

  hasSignal(name: string, key: string | undefined): boolean {
    return key !== undefined && (this.#signals.get(name)?.keys.has(key) ?? false);
  }

  text(content: Content): string {
    if (typeof content === 'string') return content;
    this.#texts ??= new QuickLRU({ maxSize: TEXTS_KEPT });
    const text = this.#texts.get(content.cid) ?? this.blobs.text(content);
    this.#texts.set(content.cid, text);
    return text;
  }

  /** Undefined if the pieces do not add up to JSON. */
  parse(pieces: Content | readonly Content[]): Json | undefined {
    return parseValue(
      [pieces]
        .flat()
        .map((piece) => this.text(piece))
        .join(''),
    );
  }

  /** The steps that a decision would add. Throws, with words that complete "The step …", if it cannot have them. */
  childrenFor(node: StepNode, { type, value }: Pick<DecisionRecord, 'type' | 'value'>): StepNode[] {
    const children = type === 'start' || type === 'round' ? this.#childrenFrom(node, value) : [];
    requireNew(this.#graph, children);
    return children;
  }

  #childrenFrom(node: StepNode, value: Content | undefined): StepNode[] {
    if (node.form === 'repeat') return roundOf(node, this.childrenOf(node).length);
    if (node.form === 'group') return membersOf(this.#graph, node, node.spec.steps ?? []);
    if (value === undefined) return [];
    if (node.form === 'fan_out') {
      const items = this.parse(value);
      if (!Array.isArray(items)) throw new Error('has items that cannot be read');
      return itemsOf(node, items);
    }
    const steps = readStoredSteps(this.text(value));
    if (!steps) throw new Error('gave steps that cannot be read');
    return membersOf(this.#graph, node, steps);
  }

  /** Returns the steps that it adds. */
  protected addDecision(number: number, decision: DecisionRecord): StepNode[] {
    if (number !== this.decisionCount + 1) throw new Error(`decision ${number} follows decision ${this.decisionCount}`);
    const node = this.node(decision.step);
    const children = this.childrenFor(node, decision);
    const decided = this.#decided.get(node) ?? { all: [], latest: {}, children: [] };
    this.#decided.set(node, decided);
    this.decisionCount++;
    decided.all.push(decision);
    decided.latest[decision.type] = decision;
    for (const child of children) {
      this.#grown ??= new Map(this.plan);
      this.#graph = this.#grown.set(child.id, child);
      decided.children.push(child);
    }
    return children;
  }

  protected addSignal(number: number, signal: SignalRecord): void {
    if (number !== this.signalCount + 1) throw new Error(`signal ${number} follows signal ${this.signalCount}`);
    const ofName = this.#signals.get(signal.name) ?? { all: [], keys: new Set() };
    this.#signals.set(signal.name, ofName);
    this.signalCount++;
    ofName.all.push(signal);
    ofName.keys.add(signal.key);
  }
}
