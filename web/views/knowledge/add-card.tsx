import type { VNode } from 'preact';
import type { Card } from '../../../src/rules/knowledge/cards.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { setParams } from '../../state/address.js';
import { useDraft } from '../../state/draft.js';
import { Field, Form, FormProblem } from '../../ui/form.js';
import { useRoomPicker } from '../../ui/room-picker.js';
import { TYPE_LABELS, tagsIn } from './card.js';

const BLANK = { content: '', title: '', type: 'finding' as Card['type'], percent: '50', tags: '', room: '' };

export function AddCard(): VNode {
  const [draft, setDraft, clear] = useDraft('add-card', BLANK);
  const { room, picker } = useRoomPicker([draft.room, (chosen) => setDraft({ ...draft, room: chosen })]);
  const bound = (name: keyof typeof BLANK) => ({
    value: draft[name],
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      setDraft({ ...draft, [name]: currentTarget.value }),
  });
  const add = useAction(async () => {
    const { content, title, type, percent, tags } = draft;
    // Dividing would turn 0.7% into 0.006999999999999999.
    const confidence = Number((Number(percent) / 100).toFixed(6));
    const card = await call('addCard', {
      content,
      title: title.trim() || undefined,
      type,
      confidence,
      tags: tagsIn(tags),
      room,
    });
    clear();
    setParams({ add: undefined, card: card.id }, { replace: true });
  });
  return (
    <Form class="card card-form" error={add.error} onSubmit={add.run}>
      <Field label="Content" path="content" hint="A card cannot be edited later, only retracted.">
        <textarea required rows={5} {...bound('content')} />
      </Field>
      <Field label="Title" path="title" hint="By default, the start of the content.">
        <input {...bound('title')} />
      </Field>
      <div class="card-form-pair">
        <Field label="Type">
          <select {...bound('type')}>
            {Object.keys(TYPE_LABELS).map((type) => (
              <option key={type}>{type}</option>
            ))}
          </select>
        </Field>
        <Field label="Confidence (%)" path="confidence">
          <input type="number" required min={0} max={100} step="any" {...bound('percent')} />
        </Field>
      </div>
      <Field label="Tags" path="tags" hint="With commas between them.">
        <input {...bound('tags')} />
      </Field>
      {picker}
      <FormProblem />
      <div class="row">
        <button type="submit" class="primary" disabled={add.isBusy}>
          Add card
        </button>
      </div>
    </Form>
  );
}
