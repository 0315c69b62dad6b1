/** What may be done to a whole chain. Each asks first, since none can be undone. */

import type { VNode } from 'preact';
import type { Controls } from '../../../src/operations/steering.js';
import { call } from '../../api/client.js';
import { setParams, useParam } from '../../state/address.js';
import { Actions } from '../../ui/actions.js';
import { Reason } from '../../ui/reason.js';
import type { LiveChain } from './live-chain.js';
import { Rerun } from './rerun.js';

const LABELS = { cancel: 'Cancel chain', abandon: 'Abandon chain', rerun: 'Run again' } as const;
type Form = keyof typeof LABELS;

export const openForm = (form?: Form, from?: string): void => setParams({ form, from }, { replace: true });
const close = (): void => openForm();

export function ActionButtons({ controls }: { controls: Controls }): VNode {
  const [open] = useParam('form');
  const offered = (Object.keys(LABELS) as Form[]).filter((form) => controls[form].allowed);
  return (
    <>
      {offered.map((form) => (
        <button
          key={form}
          type="button"
          aria-expanded={form === open}
          onClick={() => openForm(form === open ? undefined : form)}
        >
          {LABELS[form]}
        </button>
      ))}
    </>
  );
}

export function ActionForm({ chain, controls }: { chain: LiveChain; controls: Controls }): VNode | null {
  const [form] = useParam('form');
  const { chain_id } = chain;
  if (form === 'rerun' && controls.rerun.allowed) return <Rerun chain={chain} onClose={close} />;
  if ((form !== 'cancel' && form !== 'abandon') || !controls[form].allowed) return null;

  const where = controls.abandon.for_room ? 'for the whole room' : 'on this node alone, since you are no approver';
  const { warning, label, submit, end } = {
    cancel: {
      warning: 'Its running steps stop, and it cannot go on.',
      label: 'Reason for cancelling',
      submit: 'Cancel for good',
      end: (reason?: string) => call('cancelChain', { chain_id, reason, maxMemoBytes: 0 }),
    },
    abandon: {
      warning: `This ends the chain ${where}. Do it only if its leader is gone for good.`,
      label: 'Reason for abandoning',
      submit: 'Abandon for good',
      end: (reason?: string) => call('abandon', { id: chain_id, reason }),
    },
  }[form];
  return (
    <div key={form} class="card">
      <p>{warning}</p>
      <Actions>
        <Reason
          draft={`${form}:${chain_id}`}
          label={label}
          submit={submit}
          isPrimary
          takesFocus
          onSubmit={(reason) => end(reason).then(close)}
          onClose={close}
        >
          <button type="button" onClick={close}>
            Keep it
          </button>
        </Reason>
      </Actions>
    </div>
  );
}
