/** Evaluates a step's expressions on the results that the doc holds, which other checks compare with the signed acts. */
import { LIMITS, VALUE_LIMITS } from '../../protocol/limits.js';
import { isObject } from '../../values/data.js';
import { evaluate } from '../../values/evaluate.js';
import type { Json, JsonObject } from '../../values/json.js';
import type { Measured } from '../blobs.js';
import type { Step } from '../plan.js';
import type { Report } from '../problems.js';
import { keyOf } from '../records.js';
import type { Chain } from '../turn.js';
import type { Settled } from './settled.js';

const NULL: Measured = { value: null, bytes: 'null'.length, depth: 0 };

/** The measures are those of its JSON text, of which `keyBytes` go on field names. */
function joined(value: Json, parts: readonly Measured[], keyBytes = 0): Measured {
  return {
    value,
    bytes: parts.reduce((sum, { bytes }) => sum + bytes, keyBytes + Math.max(2, parts.length + 1)),
    depth: 1 + parts.reduce((deepest, { depth }) => Math.max(deepest, depth), 0),
  };
}

export class Expressions {
  readonly #outputs = new Map<Step, Measured>();

  constructor(
    private readonly chain: Chain,
    private readonly settled: Settled,
  ) {}

  /** `round` is the one that an `until` asks about. */
  evaluate(source: string, step: Step, report: Report, round?: Step): { value: Json } | { fault: string } {
    const { plan, doc } = this.chain;
    const readerOf = (other: Step) => () => {
      const { value, bytes, depth } = this.#outputOf(other, report);
      return bytes <= LIMITS.contentBytes && depth <= VALUE_LIMITS.depth ? value : undefined;
    };
    return evaluate(source, {
      params: () => this.#paramsAt(step, report),
      step: (name) => {
        const other = plan.named(name, step);
        return other && this.settled.has(other)
          ? { status: doc.step(other.id).status, output: readerOf(other) }
          : undefined;
      },
      item: step.item,
      output: round && readerOf(round),
    });
  }

  #paramsAt({ parent }: Step, report: Report): JsonObject {
    if (parent && !parent.usesPlan) return this.#paramsAt(parent, report);
    const stored = parent ? parent.latest.start?.value : this.chain.header.args;
    const params = stored && this.chain.blobs.json(stored, report)?.value;
    return isObject(params) ? params : {};
  }

  #outputOf(step: Step, report: Report): Measured {
    const output = this.#outputs.get(step) ?? this.#build(step, report);
    this.#outputs.set(step, output);
    return output;
  }

  #build({ id, form, children, lastMembers }: Step, report: Report): Measured {
    const { doc, blobs } = this.chain;
    const { status, grant } = doc.step(id);
    const outputOf = (child: Step | undefined): Measured => (child ? this.#outputOf(child, report) : NULL);
    if (status !== 'completed') return NULL;
    if (form === 'repeat') return outputOf(children.at(-1));
    if (form === 'fan_out') {
      const parts = children.map(outputOf);
      return joined(
        parts.map(({ value }) => value),
        parts,
      );
    }
    if (form === 'group') {
      const fields = [...lastMembers].map(([name, member]) => [name, outputOf(member)] as const);
      const parts = fields.map(([, part]) => part);
      if (parts.length === 1) return parts[0] as Measured;
      const keyBytes = fields.reduce((sum, [name]) => sum + Buffer.byteLength(`${JSON.stringify(name)}:`), 0);
      return joined(Object.fromEntries(fields.map(([name, { value }]) => [name, value])), parts, keyBytes);
    }
    const stored = doc.results.get(keyOf({ step: id, grant }))?.output;
    return (stored && blobs.json(stored, report)) || NULL;
  }
}
