import { type Answer, type Dialect, type Heard, type Json, textOf } from './dialect.js';

function response(answer: Answer) {
  const item =
    'text' in answer
      ? { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: answer.text, annotations: [] }] }
      : { type: 'function_call', call_id: `call_${answer.id}`, ...functionCall(answer) };
  return {
    id: `resp_${answer.id}`,
    model: answer.model,
    output: [{ id: `item_${answer.id}`, status: 'completed', ...item }] as const,
    usage: {
      input_tokens: answer.tokens.input,
      output_tokens: answer.tokens.output,
      total_tokens: answer.tokens.total,
    },
  };
}

function functionCall({ tool, input }: { tool: string; input: object }) {
  return { name: tool, arguments: JSON.stringify(input) };
}

export const responses: Dialect = {
  path: /\/responses$/,
  heard: (request) =>
    request.input.flatMap((item: Json): Heard[] => {
      if (item.type === 'function_call_output') return [{ result: textOf(item.output) }];
      return item.role === 'user' ? [{ user: textOf(item.content) }] : [];
    }),
  tools: (request) => request.tools?.map(({ name, type }: Json) => name ?? type) ?? [],
  whole: response,
  events(answer) {
    const whole = response(answer);
    const [item] = whole.output;
    const text = (delta: string) => [
      { type: 'response.output_item.added', output_index: 0, item: { ...item, content: [] } },
      { type: 'response.output_text.delta', output_index: 0, content_index: 0, item_id: item.id, delta },
    ];
    return [
      { type: 'response.created', response: { id: whole.id } },
      ...('text' in answer ? text(answer.text) : []),
      { type: 'response.output_item.done', output_index: 0, item },
      { type: 'response.completed', response: whole },
    ];
  },
};

function completion(answer: Answer, object: string, field: 'message' | 'delta') {
  const [said, finish_reason] =
    'text' in answer
      ? [{ content: answer.text }, 'stop']
      : [
          { tool_calls: [{ index: 0, id: `call_${answer.id}`, type: 'function', function: functionCall(answer) }] },
          'tool_calls',
        ];
  return {
    id: `chat_${answer.id}`,
    object,
    created: 0,
    model: answer.model,
    choices: [{ index: 0, [field]: { role: 'assistant', ...said }, finish_reason }],
    usage: {
      prompt_tokens: answer.tokens.input,
      completion_tokens: answer.tokens.output,
      total_tokens: answer.tokens.total,
    },
  };
}

export const chat: Dialect = {
  path: /\/chat\/completions$/,
  heard: (request) =>
    request.messages.flatMap(({ role, content }: Json): Heard[] => {
      if (role === 'tool') return [{ result: textOf(content) }];
      return role === 'user' ? [{ user: textOf(content) }] : [];
    }),
  tools: (request) => request.tools?.map((tool: Json) => tool.function.name) ?? [],
  whole: (answer) => completion(answer, 'chat.completion', 'message'),
  events: (answer) => [completion(answer, 'chat.completion.chunk', 'delta'), '[DONE]'],
};
