/** The moves of a leader whose plan decides as it runs. Like the others, they do as they are told. */
import type { Identity } from '../../src/identity/identity.js';
import type { Hash } from '../../src/protocol/codec.js';
import { ann, approver, Forge } from './forge.js';

type Fields = Record<string, unknown>;

export class FlowForge extends Forge {
  #count(table: string): number {
    return this.doc.getMap(table).size;
  }

  /** Records a decision at the time of the next commit, with the status that it leaves. `value` is not yet JSON. */
  decide(step: string, type: string, { value, ...fields }: Fields = {}): this {
    const json = JSON.stringify(value);
    this.write('decisions', String(this.#count('decisions') + 1), {
      step,
      type,
      at: 1000 * this.commits.length,
      value: json?.length > 1000 ? this.attach(json) : json,
      ...fields,
    });
    const status = { skip: 'skipped', stop: 'skipped', finish: 'completed', fail: 'failed' }[type];
    return status ? this.status(step, status, { is_expanding: undefined }) : this;
  }

  status(step: string, status: string, fields: Fields = {}): this {
    return this.write('steps', step, { status, grant: this.grantOf(step), ...fields });
  }

  /** Claims a step, and completes it with an output. */
  give(step: string, output: unknown, by = ann): this {
    return this.claim(by, step).commit().deliver(by, step, { output }).complete(step);
  }

  /** The fields of `data` are not yet JSON. */
  deliver(by: Identity, step: string, data: Fields): this {
    const fields = Object.fromEntries(
      Object.entries(data).map(([name, value]) => {
        const json = JSON.stringify(value);
        return [name, json?.length > 1000 ? this.attach(json) : json];
      }),
    );
    return this.submit(by, step, 'Done', fields).write('results', `${this.grantOf(step)}:${step}`, fields);
  }

  signal(name: string, data: unknown, { key, by = approver }: { key?: string; by?: Identity } = {}): Hash {
    const fields = { name, data: JSON.stringify(data), key };
    const act = this.act(by, { type: 'signal', ...fields });
    this.write('signals', String(this.#count('signals') + 1), { ...fields, act, by: by.did });
    return act;
  }

  /** `signal` is its number among those of its name. */
  take(step: string, signal: number, act: Hash, data: unknown): this {
    this.write('results', `0:${step}`, { act, memo: '', artifacts: [], output: JSON.stringify(data) });
    return this.decide(step, 'finish', { signal });
  }

  retry(step: string): this {
    this.act(approver, { type: 'retry', step, grant: this.grantOf(step) });
    return this.status(step, 'pending');
  }
}
