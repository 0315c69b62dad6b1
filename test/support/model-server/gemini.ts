import { type Answer, type Dialect, type Json, textOf } from './dialect.js';

function content(answer: Answer) {
  const part = 'text' in answer ? { text: answer.text } : { functionCall: { name: answer.tool, args: answer.input } };
  return {
    candidates: [{ index: 0, content: { role: 'model', parts: [part] }, finishReason: 'STOP' }],
    usageMetadata: {
      promptTokenCount: answer.tokens.input,
      candidatesTokenCount: answer.tokens.output,
      totalTokenCount: answer.tokens.total,
    },
  };
}

export const gemini: Dialect = {
  path: /:(streamG|g)enerateContent$/,
  heard: (request) =>
    request.contents
      .filter(({ role }: Json) => role === 'user')
      .flatMap(({ parts }: Json) => parts)
      .map((part: Json) => {
        const response = part.functionResponse?.response;
        return response ? { result: response.output ?? JSON.stringify(response) } : { user: textOf(part) };
      }),
  tools: (request) =>
    request.tools?.flatMap((tool: Json) => tool.functionDeclarations?.map(({ name }: Json) => name) ?? []) ?? [],
  whole: content,
  events: (answer) => [content(answer)],
};
