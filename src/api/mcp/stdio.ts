/** Runs an `mcp` process. Stdout carries only the protocol, so everything else goes to `log`. */
import { once } from 'node:events';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import type { NodeFlags } from '../node-flags.js';
import { MAX_BODY_BYTES } from '../wire.js';
import { Attachment } from './attachment.js';
import { createMcpServer } from './server.js';

export interface McpPlan {
  home: string;
  flags: NodeFlags;
  /** What the home's daemon would run with. It is read only when this process has to run the node. */
  homeFlags(): Promise<NodeFlags>;
  allowApprove: boolean;
  stop: AbortSignal;
  log(line: string): void;
}

/** `serveStdio` keeps `onclose` for itself, and the transport closes for more reasons than the end of stdin. */
class WatchedTransport extends StdioServerTransport {
  readonly #closed = new AbortController();
  readonly closed = this.#closed.signal;

  override close(): Promise<void> {
    this.#closed.abort();
    return super.close();
  }
}

/** Resolves once the client has gone, or `stop` has aborted, and its steps are given back. */
export async function runMcp({ home, flags, homeFlags, allowApprove, stop, log }: McpPlan): Promise<void> {
  const node = new Attachment(home, flags, homeFlags, log);
  try {
    await node.open();
    const transport = new WatchedTransport(process.stdin, process.stdout, { maxBufferSize: MAX_BODY_BYTES });
    const server = serveStdio(() => createMcpServer(node, { allowApprove }), {
      transport,
      onerror: ({ message }) => log(`warning: ${message}`),
    });
    const ending = AbortSignal.any([stop, transport.closed]);
    if (!ending.aborted) await once(ending, 'abort');
    await server.close();
  } finally {
    process.stdin.destroy();
    await node.close();
  }
}
