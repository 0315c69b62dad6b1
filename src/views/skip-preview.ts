import type { SkipPreview } from '../operations/steering.js';
import type { Moment } from '../rules/chain/draft.js';
import { type ChainChange, isStuck, type StepStatus } from '../rules/chain/records.js';
import { ChainState } from '../rules/chain/state.js';
import { actionsAt, decideAhead, stepsAfter } from '../rules/flow/aftermath.js';
import type { ChainDoc } from '../state/doc.js';
import type { RoomState } from './room.js';

/** A chain to try changes on. Texts that its decisions make stay in its records, so nothing is stored. */
export function scratchOf({ ledger: { blobs } }: RoomState, { id, crdt, state }: ChainDoc) {
  const records = crdt.records() as ChainChange[];
  const header = records.find((record) => record.table === 'header')?.value ?? state.header;
  const chain = new ChainState(id, state.firstCharter, header, state.plan, blobs);
  chain.apply(records);
  return {
    chain,
    texts: { text: blobs.text.bind(blobs), has: blobs.has.bind(blobs), putText: (text: string) => text },
  };
}

/** `skip` is what the rules answer to the skip itself. */
export function skipPreview(
  { chain, texts }: ReturnType<typeof scratchOf>,
  stepId: string,
  skip: readonly ChainChange[],
  moment: Moment,
): SkipPreview {
  const first = chain.node(stepId);
  const before = new Map([...chain.graph.values()].map((node) => [node, chain.step(node).status]));
  chain.apply(skip);
  decideAhead(chain, first, moment, texts);

  const newly = (is: (status: StepStatus) => boolean): SkipPreview['skipped'] =>
    [...chain.inOrder()]
      .filter((node) => node !== first && is(chain.step(node).status) && !is(before.get(node) ?? 'pending'))
      .map((node) => ({
        step_id: node.id,
        reason: chain.step(node).reason ?? '',
        actions: actionsAt(chain, node).actions,
      }));
  const continuing = stepsAfter(chain, first)
    .filter((node) => !isStuck(chain.step(node).status))
    .map((node) => ({
      step_id: node.id,
      ...actionsAt(chain, node),
      when: chain.decisionsAt(node).length > 0 ? undefined : node.spec.when,
    }));
  return {
    status: chain.progress.status,
    skipped: newly((status) => status === 'skipped'),
    failed: newly(isStuck),
    continuing,
  };
}
