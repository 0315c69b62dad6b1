import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Question } from '../../../src/operations/questions.js';
import { LIMITS } from '../../../src/protocol/limits.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { Problem } from '../../ui/page.js';
import { Prose, spelt } from '../../ui/prose.js';
import { Asker, ForApprovers } from './parts.js';
import { useQueuedAnswer } from './queued.js';
import './request.css';

interface Props {
  question: Question;
  onAnswered(outcome: string): void;
}

function Reply({ question, onAnswered }: Props): VNode {
  const { id, step_id, choices } = question;
  const [text, setText] = useState('');
  const [queued, setQueued] = useQueuedAnswer(question);
  const reply = useAction(async (answer: string) => {
    const isQueued = (await call('answer', { id, text: answer })).state === 'queued';
    if (isQueued) setQueued('answer');
    onAnswered(`Answered "${spelt(step_id)}"${isQueued ? ', to be sent to the leader' : ''}.`);
  });
  if (queued) return <p class="note wait">Your answer is signed and saved. It takes effect when the leader is back.</p>;

  // The second click of a double one would land on the next question, which has moved up into this one's place.
  const once =
    (answer: string) =>
    ({ detail }: MouseEvent) =>
      detail < 2 && reply.run(answer);
  return (
    <>
      <div class="answer reply">
        {choices?.map((choice) => (
          <button key={choice} type="button" disabled={reply.isBusy} onClick={once(choice)}>
            {spelt(choice)}
          </button>
        )) ?? (
          <>
            <textarea
              aria-label="Your answer"
              rows={2}
              maxLength={LIMITS.questionChars}
              value={text}
              onInput={({ currentTarget }) => setText(currentTarget.value)}
            />
            <button type="button" class="primary" disabled={reply.isBusy || text.trim() === ''} onClick={once(text)}>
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
  return (
    <article class="card request" aria-label={`Question from ${question.step_id}`}>
      <header>
        <h2>
          <span class="badge wait">question</span> <code>{spelt(question.step_id)}</code>
        </h2>
        <Asker request={question} />
      </header>
      <Prose text={question.question} />
      <ForApprovers approvers={question.approvers}>
        <Reply question={question} onAnswered={onAnswered} />
      </ForApprovers>
    </article>
  );
}
