/** The MCP server: each tool call becomes an operation, and its answer or refusal a tool result. */

import { type CallToolResult, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { conform } from '../../input/conform.js';
import type { Fields } from '../../input/data.js';
import { missionFields } from '../../input/mission.js';
import { parseInput } from '../../operations/parse.js';
import { OPERATIONS, type OperationName, type OutputOf } from '../../operations/table.js';
import { packageVersion } from '../version.js';
import { toWireError } from '../wire.js';
import type { Attachment } from './attachment.js';
import { cadenceForModels, withCadenceRead } from './cadence.js';
import { ARTIFACTS_FIELD, SAVE_TOOL, saveForModel, withUploads } from './files.js';
import { advertised, withJsonRead } from './input-schema.js';
import { REPORT_TOOL, readReport } from './report.js';
import { type Bounded, READ_MORE, Results, readMoreSchema } from './results.js';
import { EFFECTS, INSTRUCTIONS, MAX_WAIT_MS, TOOLS, type Tool, toolNameOf } from './tools.js';

const CUT_NOTE = `This result was too long, and is cut where it says [CUT: …]. Read the rest with ${READ_MORE} before you rely on it.`;
const WAIT_NOTE = `One call waits for at most ${MAX_WAIT_MS} ms. Call again to wait longer.`;

/** The JSON comes first and alone, so that a program can parse it. */
function toolResult({ json, isCut }: Bounded, notes: string[] = []): CallToolResult {
  return { content: [json, ...(isCut ? [CUT_NOTE] : []), ...notes].map((text) => ({ type: 'text', text })) };
}

const submitSchema = OPERATIONS.submitStep.input.extend(ARTIFACTS_FIELD);
const fieldsSchemaOf = (name: OperationName): z.ZodObject =>
  name === 'submitStep' ? submitSchema : OPERATIONS[name].input;

function inputSchemaOf(name: OperationName, { wait }: Tool, withheld: readonly string[]): z.ZodType {
  const offered = Object.entries(fieldsSchemaOf(name).shape).filter(([field]) => !withheld.includes(field));
  const input = z.strictObject(Object.fromEntries(offered));
  if ('cadence' in input.shape) return input.extend({ cadence: cadenceForModels.optional() });
  if (!wait) return input;
  const description = `How long to wait, in milliseconds. More than ${MAX_WAIT_MS} counts as ${MAX_WAIT_MS}.`;
  return input.extend({ [wait.field]: z.number().min(0).default(wait.byDefault).describe(description) });
}

/** Clients and models send lists as JSON text, numbers in quotes, and `null` for what they leave out. */
function fieldsFor(name: OperationName, given: Fields): Fields {
  const read = withCadenceRead(withJsonRead(given));
  return name === 'createMission' ? missionFields(read) : (conform(fieldsSchemaOf(name), read) as Fields);
}

function refuseWithheld(fields: Fields, withheld: readonly string[]): void {
  const field = withheld.find((name) => fields[name] !== undefined);
  if (field === undefined) return;
  throw new SocietyError(
    'not_authorized',
    `${field}: this server was started without --allow-approve. Ask the user to run: society-node mission update`,
  );
}

function withBoundedWait(given: Fields, { wait }: Tool, notes: string[]): Fields {
  if (!wait) return given;
  const asked = given[wait.field] ?? wait.byDefault;
  const isTooLong = typeof asked === 'number' && asked > MAX_WAIT_MS;
  if (isTooLong) notes.push(WAIT_NOTE);
  return { ...given, [wait.field]: isTooLong ? MAX_WAIT_MS : asked };
}

export function createMcpServer(node: Attachment, { allowApprove }: { allowApprove: boolean }): McpServer {
  const server = new McpServer(
    { name: 'society-node', version: packageVersion() },
    { instructions: INSTRUCTIONS, capabilities: { tools: { listChanged: false } } },
  );
  const results = new Results();

  /** Any notes that the task adds follow its result, or its error. */
  async function answer(task: (notes: string[]) => Bounded | Promise<Bounded>): Promise<CallToolResult> {
    const notes: string[] = [];
    try {
      return toolResult(await task(notes), notes);
    } catch (thrown) {
      return { ...toolResult(results.bound({ error: toWireError(thrown) }), notes), isError: true };
    }
  }

  for (const [name, tool] of Object.entries(TOOLS) as [OperationName, Tool][]) {
    if (tool.isApproval && !allowApprove) continue;
    const { description, atCaller } = OPERATIONS[name];
    const withheld = allowApprove ? [] : (tool.approvalFields ?? []);
    const config = {
      description: [tool.description ?? description, tool.advice].filter(Boolean).join(' '),
      inputSchema: advertised(inputSchemaOf(name, tool, [...withheld, ...(tool.unlisted ?? [])]), name === 'summon'),
      annotations: { ...EFFECTS[tool.effect], openWorldHint: true },
    };
    server.registerTool(toolNameOf(name), config, (given, { mcpReq: { signal } }) => {
      return answer(async (notes) => {
        const fields = withBoundedWait({ ...tool.defaults, ...fieldsFor(name, given) }, tool, notes);
        refuseWithheld(fields, withheld);
        const input = name === 'submitStep' ? await withUploads(node, fields, signal) : fields;
        const output = (await node.call(name, atCaller?.(input) ?? input, signal)) as OutputOf<OperationName>;
        return results.bound(tool.present?.(output) ?? output);
      });
    });
  }

  server.registerTool(
    REPORT_TOOL.name,
    {
      description: REPORT_TOOL.description,
      inputSchema: advertised(REPORT_TOOL.input),
      annotations: { ...EFFECTS.reads, openWorldHint: true },
    },
    (input) => answer(async () => results.bound(await readReport(node, conform(REPORT_TOOL.input, input)))),
  );

  server.registerTool(
    SAVE_TOOL.name,
    {
      description: SAVE_TOOL.description,
      inputSchema: advertised(SAVE_TOOL.input),
      annotations: { ...EFFECTS.adds, openWorldHint: true },
    },
    (input, { mcpReq: { signal } }) => answer(async () => results.bound(await saveForModel(node, input, signal))),
  );

  server.registerTool(
    READ_MORE,
    {
      description: 'The next piece of a text or list that an earlier result cut short with [CUT: …].',
      inputSchema: advertised(readMoreSchema),
      annotations: { ...EFFECTS.reads, openWorldHint: false },
    },
    (input) => answer(() => results.readMore(parseInput(readMoreSchema, conform(readMoreSchema, input)))),
  );
  return server;
}
