/** Real MCP clients of both generations, each with a `society-node mcp` process of its own. */
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as StdioClientTransportV1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished } from 'vitest';
import { BIN } from '../support/daemon.js';

const INFO = { name: 'test', version: '1.0.0' };

/** `2.x pinned` speaks the 2026 protocol, which has no `initialize`. */
type Generation = '1.x' | '2.x' | '2.x pinned';

async function open(generation: Generation, args: string[]) {
  const server = { command: process.execPath, args: [BIN, 'mcp', ...args], stderr: 'ignore' as const };
  if (generation === '1.x') {
    const [client, transport] = [new ClientV1(INFO), new StdioClientTransportV1(server)];
    return { client, transport, connected: client.connect(transport) };
  }
  const options = generation === '2.x' ? {} : { versionNegotiation: { mode: { pin: '2026-07-28' } } };
  const [client, transport] = [new Client(INFO, options), new StdioClientTransport(server)];
  return { client, transport, connected: client.connect(transport) };
}

export async function startAssistant(generation: Generation, home: string, args: string[] = []) {
  const { client, transport, connected } = await open(generation, ['--home', home, ...args]);
  // Anything on stdout that is not protocol ends up here.
  const faults: Error[] = [];
  client.onerror = (error: Error) => faults.push(error);
  onTestFinished(async () => {
    await client.close();
    expect(faults).toEqual([]);
  });
  await connected;

  async function attempt(tool: string, input: Record<string, unknown> = {}) {
    const { content, isError } = await client.callTool({ name: `society_${tool}`, arguments: input });
    const [json = '', ...notes] = (content as { text: string }[]).map(({ text }) => text);
    return { value: JSON.parse(json), json, notes, isError: isError === true };
  }

  return {
    client,
    attempt,
    async call(tool: string, input?: Record<string, unknown>) {
      const { value, json, isError } = await attempt(tool, input);
      if (isError) throw new Error(json);
      return value;
    },
    kill: () => process.kill(transport.pid as number, 'SIGKILL'),
  };
}
