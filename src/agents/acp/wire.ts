/**
 * ACP's messages on a process's pipes. The SDK's own framing reads ahead without limit, so an agent that floods its
 * output would fill this process's memory. Here it has to wait.
 */
import type { Readable, Writable } from 'node:stream';
import { ReadableStream, WritableStream } from 'node:stream/web';
import { type AnyMessage, RequestError, type Stream } from '@agentclientprotocol/sdk/unstable';
import { formatBytes, LIMITS } from '../../protocol/limits.js';

async function* linesOf(stdout: Readable): AsyncGenerator<string> {
  let pending = '';
  for await (const chunk of stdout.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
    const [first = '', ...rest] = (chunk as string).split('\n');
    pending += first;
    if (pending.length > LIMITS.contentBytes)
      throw RequestError.parseError(undefined, `a message is over the limit of ${formatBytes(LIMITS.contentBytes)}.`);
    for (const next of rest) {
      yield pending;
      pending = next;
    }
  }
  yield pending;
}

function messageIn(line: string): AnyMessage | undefined {
  try {
    const parsed = JSON.parse(line.trim());
    return parsed.jsonrpc === '2.0' ? parsed : undefined;
  } catch {
    return undefined;
  }
}

/** `onStray` gets each line that is no message, such as a banner or a request to log in. */
export function streamOver(stdin: Writable, stdout: Readable, onStray: (line: string) => void): Stream {
  async function* messages(): AsyncGenerator<AnyMessage> {
    for await (const line of linesOf(stdout)) {
      const message = messageIn(line);
      if (message) yield message;
      else if (line.trim() !== '') onStray(line);
    }
  }
  const write = (message: AnyMessage): void => void stdin.write(`${JSON.stringify(message)}\n`);
  return { readable: ReadableStream.from(messages()), writable: new WritableStream({ write }) } as Stream;
}
