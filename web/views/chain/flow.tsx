import { Fragment, type VNode } from 'preact';
import { formatDuration } from '../../../src/duration.js';
import type { Step } from '../../../src/operations/shapes.js';
import { counted } from '../../../src/protocol/counted.js';
import { spelt } from '../../ui/prose.js';
import { Value } from '../../ui/value.js';

/** What the plan says of a step besides its description, and the item that it is for. */
export function Flow({ step }: { step: Step }): VNode {
  const { for_each, max_parallel, when, repeat, wait_for, sleep, run, item, kept } = step;
  const facts = Object.entries({
    'For each of': Array.isArray(for_each) ? counted(for_each.length, 'item') : for_each,
    'At a time': max_parallel?.toString(),
    When: when,
    Until: repeat && `${repeat.until}, in at most ${counted(repeat.max, 'round')}`,
    Signal: wait_for,
    Sleep: sleep === undefined ? undefined : formatDuration(sleep),
    Command: run,
  }).filter((fact): fact is [string, string] => fact[1] !== undefined);
  return (
    <>
      {facts.length > 0 && (
        <dl class="step-facts">
          {facts.map(([label, text]) => (
            <Fragment key={label}>
              <dt>{label}</dt>
              <dd>
                <code>{spelt(text)}</code>
              </dd>
            </Fragment>
          ))}
        </dl>
      )}
      {kept && <p class="note">Its result was kept from the chain that this one reruns.</p>}
      {item !== undefined && (
        <>
          <h3>Item</h3>
          <Value value={item} />
        </>
      )}
    </>
  );
}
