import { type Answer, type Dialect, type Json, textOf } from './dialect.js';

function message(answer: Answer) {
  const isText = 'text' in answer;
  return {
    id: `msg_${answer.id}`,
    type: 'message',
    role: 'assistant',
    model: answer.model,
    content: [
      isText
        ? { type: 'text', text: answer.text }
        : { type: 'tool_use', id: `toolu_${answer.id}`, name: answer.tool, input: answer.input },
    ],
    stop_reason: isText ? 'end_turn' : 'tool_use',
    usage: { input_tokens: answer.tokens.input, output_tokens: answer.tokens.output },
  };
}

export const anthropic: Dialect = {
  path: /\/messages$/,
  heard: (request) =>
    request.messages
      .filter(({ role }: Json) => role === 'user')
      .flatMap(({ content }: Json) => content)
      .map((part: Json) => (part.type === 'tool_result' ? { result: textOf(part.content) } : { user: textOf(part) })),
  tools: (request) => request.tools?.map(({ name }: Json) => name) ?? [],
  whole: message,
  events(answer) {
    const { content, stop_reason, usage, ...rest } = message(answer);
    const [empty, delta] =
      'text' in answer
        ? [{ text: '' }, { type: 'text_delta', text: answer.text }]
        : [{ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(answer.input) }];
    return [
      {
        type: 'message_start',
        message: { ...rest, content: [], stop_reason: null, usage: { ...usage, output_tokens: 0 } },
      },
      { type: 'content_block_start', index: 0, content_block: { ...content[0], ...empty } },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason }, usage },
      { type: 'message_stop' },
    ];
  },
};
