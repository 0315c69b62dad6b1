/** The forms of answer that prompts teach. The reader skips them, so a command that echoes its prompt says nothing. */

/** The info string of a fenced block that is the agent's own result, verdict or plan, and never part of its work. */
export const MARK = 'society-result';

export const FEEDBACK_EXAMPLE = 'your reasons, and what to change';

export const FORMS = {
  result: '{"status": "completed" or "failed", "artifacts": [{"artifact_type": "report", "content": "..."}]}',
  report:
    '{"status": "completed" or "failed", "cards": [...], "hypotheses": [...], "frontier": [...], "goalMet": true or false}',
  output: '{"status": "completed" or "failed", "output": VALUE}',
  steps: '{"status": "completed" or "failed", "steps": LIST}',
  structured: '{"memo": "your notes", "output": VALUE, "status": "completed" or "failed"}',
  check: '{"status": "completed" or "failed"}',
  verdict: `{"decision": "approve" or "request_revision" or "reject", "feedback": "${FEEDBACK_EXAMPLE}"}`,
  question: '{"status": "needs_input", "question": "...", "choices": ["...", "..."]}',
  plan: '{"steps": LIST}',
  reflection: '{"goalMet": true or false, "reason": "why, in a sentence or two", "steps": LIST}',
};

const TAUGHT = new Set(Object.values(FORMS));
export const isTaught = (json: string): boolean => TAUGHT.has(json);

export const isMark = (info: string): boolean => info.slice(0, 80).toLowerCase().replace('_', '-').includes(MARK);

export const marked = (json: string): string => `\`\`\`${MARK}\n${json}\n\`\`\``;
