import type { VNode } from 'preact';
import type { Question } from '../../../src/operations/questions.js';
import { LIMITS } from '../../../src/protocol/limits.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { useDraft } from '../../state/draft.js';
import { Problem } from '../../ui/page.js';
import { Prose, spelt } from '../../ui/prose.js';
import { Asker, EntryCard, ForApprovers } from './parts.js';

interface Props {
  question: Question;
  /** Called once the answer is taken or queued. */
  onAnswered?(): void;
}

function Reply({ question: { id, choices }, onAnswered }: Props): VNode {
  const [text, setText, clear] = useDraft(`answer:${id}`, '');
  const reply = useAction(async (answer: string) => {
    await call('answer', { id, text: answer });
    clear();
    onAnswered?.();
  });
  return (
    <>
      <div class="answer reply">
        {choices?.map((choice) => (
          <button key={choice} type="button" disabled={reply.isBusy} onClick={() => reply.run(choice)}>
            {spelt(choice)}
          </button>
        )) ?? (
          <>
            <textarea
              aria-label="Your answer"
              placeholder="Your answer"
              rows={2}
              maxLength={LIMITS.questionChars}
              value={text}
              onInput={({ currentTarget }) => setText(currentTarget.value)}
            />
            <button
              type="button"
              class="primary"
              disabled={reply.isBusy || text.trim() === ''}
              onClick={() => reply.run(text)}
            >
              Answer
            </button>
          </>
        )}
      </div>
      <Problem error={reply.error} />
    </>
  );
}

export function QuestionCard({ question, onAnswered }: Props): VNode {
  const { step_id, approvers, queued } = question;
  return (
    <EntryCard label={`Question from ${step_id}`} badge="question" step={step_id} byline={<Asker request={question} />}>
      <Prose text={question.question} />
      <ForApprovers approvers={approvers} queued={queued && `answered this: "${queued.answer}"`}>
        <Reply question={question} onAnswered={onAnswered} />
      </ForApprovers>
    </EntryCard>
  );
}
