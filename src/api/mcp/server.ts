/** The MCP server: each tool call becomes an operation, and its answer or refusal a tool result. */
import { type CallToolResult, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { parseInput } from '../../operations/parse.js';
import { OPERATIONS, type OperationName, type OutputOf } from '../../operations/table.js';
import { packageVersion } from '../version.js';
import { toWireError } from '../wire.js';
import type { Attachment } from './attachment.js';
import { advertised } from './input-schema.js';
import { REPORT_TOOL, readReport } from './report.js';
import { type Bounded, READ_MORE, Results, readMoreSchema } from './results.js';
import { EFFECTS, INSTRUCTIONS, MAX_WAIT_MS, TOOLS, type Tool, toolNameOf } from './tools.js';

const CUT_NOTE = `This result was too long, and is cut where it says [CUT: …]. Read the rest with ${READ_MORE} before you rely on it.`;
const WAIT_NOTE = `One call waits for at most ${MAX_WAIT_MS} ms. Call again to wait longer.`;

/** The JSON comes first and alone, so that a program can parse it. */
function toolResult({ json, isCut }: Bounded, notes: string[] = []): CallToolResult {
  return { content: [json, ...(isCut ? [CUT_NOTE] : []), ...notes].map((text) => ({ type: 'text', text })) };
}

function inputSchemaOf(name: OperationName, { wait }: Tool): z.ZodType {
  const input: z.ZodObject = OPERATIONS[name].input;
  if (!wait) return input;
  const description = `How long to wait, in milliseconds. More than ${MAX_WAIT_MS} counts as ${MAX_WAIT_MS}.`;
  return input.extend({ [wait.field]: z.number().min(0).default(wait.byDefault).describe(description) });
}

function withBoundedWait(given: Record<string, unknown>, { wait }: Tool): { input: typeof given; notes: string[] } {
  if (!wait) return { input: given, notes: [] };
  const asked = given[wait.field] ?? wait.byDefault;
  const isTooLong = typeof asked === 'number' && asked > MAX_WAIT_MS;
  return { input: { ...given, [wait.field]: isTooLong ? MAX_WAIT_MS : asked }, notes: isTooLong ? [WAIT_NOTE] : [] };
}

export function createMcpServer(node: Attachment, { allowApprove }: { allowApprove: boolean }): McpServer {
  const server = new McpServer(
    { name: 'society-node', version: packageVersion() },
    { instructions: INSTRUCTIONS, capabilities: { tools: { listChanged: false } } },
  );
  const results = new Results();

  async function answer(task: () => Bounded | Promise<Bounded>, notes?: string[]): Promise<CallToolResult> {
    try {
      return toolResult(await task(), notes);
    } catch (thrown) {
      return { ...toolResult(results.bound({ error: toWireError(thrown) }), notes), isError: true };
    }
  }

  for (const [name, tool] of Object.entries(TOOLS) as [OperationName, Tool][]) {
    if (tool.isApproval && !allowApprove) continue;
    const { description, atCaller } = OPERATIONS[name];
    const config = {
      description: [tool.description ?? description, tool.advice].filter(Boolean).join(' '),
      inputSchema: advertised(inputSchemaOf(name, tool)),
      annotations: { ...EFFECTS[tool.effect], openWorldHint: true },
    };
    server.registerTool(toolNameOf(name), config, (given, { mcpReq: { signal } }) => {
      const { input, notes } = withBoundedWait(given, tool);
      return answer(async () => {
        const output = (await node.call(name, atCaller?.(input) ?? input, signal)) as OutputOf<OperationName>;
        return results.bound(tool.present?.(output) ?? output);
      }, notes);
    });
  }

  server.registerTool(
    REPORT_TOOL.name,
    {
      description: REPORT_TOOL.description,
      inputSchema: advertised(REPORT_TOOL.input),
      annotations: { ...EFFECTS.reads, openWorldHint: true },
    },
    (input) => answer(async () => results.bound(await readReport(node, input))),
  );

  server.registerTool(
    READ_MORE,
    {
      description: 'The next piece of a text or list that an earlier result cut short with [CUT: …].',
      inputSchema: advertised(readMoreSchema),
      annotations: { ...EFFECTS.reads, openWorldHint: false },
    },
    (input) => answer(() => results.readMore(parseInput(readMoreSchema, input))),
  );
  return server;
}
