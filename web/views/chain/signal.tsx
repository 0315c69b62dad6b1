import type { VNode } from 'preact';
import type { Step } from '../../../src/operations/shapes.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { useDraft } from '../../state/draft.js';
import { Actions } from '../../ui/actions.js';
import { Field, Form, FormProblem } from '../../ui/form.js';
import { spelt } from '../../ui/prose.js';
import { Value } from '../../ui/value.js';
import { typedArgs } from '../chains/typed-args.js';
import { useControls } from './use-controls.js';

/** With no schema any text will do, but what begins like JSON must not pass for text because of a typo. */
async function dataIn(text: string, schema: Step['output']) {
  if (text.trim() === '') return undefined;
  const meant = schema ?? (/^\s*[[{]/.test(text) ? { type: ['object', 'array'] } : {});
  return (await typedArgs({ data: meant }, { data: text }))?.data;
}

export function Signal({ chain_id, step }: { chain_id: string; step: Step }): VNode | null {
  const signal = useControls(chain_id, step.step_id)?.step?.signal;
  const draft = `signal:${chain_id}:${signal?.name}:${signal?.key}`;
  const [{ text, isQueued }, setDraft, clear] = useDraft(draft, { text: '', isQueued: false });
  const send = useAction(async (name: string, key: string) => {
    const { state } = await call('signalChain', { chain_id, name, key, data: await dataIn(text, step.output) });
    if (state === 'queued') setDraft({ text: '', isQueued: true });
    else clear();
  });
  if (!signal) return null;
  if (!signal.allowed) return <p class="muted">{spelt(signal.reason ?? '')}</p>;
  if (isQueued)
    return <p class="note wait">Your signal is signed and saved. It takes effect when the leader is back.</p>;
  return (
    <Form class="stack" error={send.error} onSubmit={() => send.run(signal.name, signal.key)}>
      <Field
        label="Data"
        path="data params.data"
        hint={`Text or JSON, which becomes the step’s output.${step.output ? '' : ' It may be empty.'}`}
      >
        <textarea
          rows={2}
          value={text}
          onInput={({ currentTarget }) => setDraft({ text: currentTarget.value, isQueued })}
        />
      </Field>
      {step.output && (
        <details>
          <summary>The schema that it must fit</summary>
          <Value value={step.output} />
        </details>
      )}
      <FormProblem />
      <Actions>
        <div class="row">
          <button type="submit" class="primary" disabled={send.isBusy}>
            Send the signal
          </button>
        </div>
      </Actions>
    </Form>
  );
}
