/**
 * The tools that an operator gives a model. They run here and not in the AI SDK, so that none can skip its approval.
 */
import type { ModelMessage, Tool, ToolResultPart, ToolSet } from 'ai';
import { z } from 'zod';
import { messageOf, SocietyError } from '../../errors.js';
import type { WorkContext } from '../../operations/engine.js';
import { nameSchema } from '../../rules/chain/plan.js';
import { cut } from '../cutting.js';
import type { ToolCall } from './ask.js';
import type { Redact } from './secrets.js';
import { withBoundsInWords } from './tool-schema.js';

/** An AI SDK tool. One with an `action`, such as publish, runs only once that action is approved for its input. */
export type ModelTool = ToolSet[string] & { action?: string };
export type ModelTools = Record<string, ModelTool>;

/** The live output shows this much of a tool's input, and of its error. */
const LOGGED_CHARS = 500;

type InputSchema = Tool['inputSchema'];

/** Undefined for a schema that validates its own input, which all do except a plain JSON Schema. */
function checkerOf(schema: InputSchema): z.ZodType | undefined {
  if (typeof schema === 'function' || '~standard' in schema || 'jsonSchema' in schema) return undefined;
  return z.fromJSONSchema(schema);
}

function faultOfSchema(schema: InputSchema): string | undefined {
  if (Object(schema) !== schema) return 'its inputSchema must be an object';
  try {
    checkerOf(schema);
    return undefined;
  } catch (error) {
    return `its inputSchema cannot be used (${messageOf(error)})`;
  }
}

function faultOf(name: string, tool: ModelTool | undefined): string | undefined {
  if (!/^[\w-]{1,64}$/.test(name)) return 'its name must be up to 64 letters, digits, _ or -';
  if (!tool?.inputSchema) return 'it needs an inputSchema';
  const isRunByProvider = tool.type === 'provider' && tool.action === undefined;
  if (typeof tool.execute !== 'function' && !isRunByProvider) return 'it needs an execute function';
  if (tool.action !== undefined && !nameSchema.safeParse(tool.action).success) return 'its action must be a name';
  return tool.needsApproval
    ? 'give it an action, such as "publish", in place of needsApproval'
    : faultOfSchema(tool.inputSchema);
}

export function checkTools(tools: unknown): ModelTools {
  if (typeof tools !== 'object' || tools === null || Array.isArray(tools)) {
    throw new SocietyError('invalid_input', 'tools: expected an object that holds each tool under its name.');
  }
  for (const [name, tool] of Object.entries(tools)) {
    const fault = faultOf(name, tool);
    if (fault) throw new SocietyError('invalid_input', `tool ${JSON.stringify(name)}: ${fault}.`);
  }
  return tools as ModelTools;
}

/** The tools as the model is told of them. A plain JSON Schema is taken too, so that a module needs no imports. */
export async function described(tools: ModelTools): Promise<ToolSet> {
  const { asSchema, jsonSchema } = await import('ai');
  const checked = (schema: InputSchema): InputSchema => {
    const checker = checkerOf(schema);
    if (!checker) return schema;
    return jsonSchema(schema as object, {
      validate(value) {
        const { error } = checker.safeParse(value);
        return error ? { success: false, error } : { success: true, value };
      },
    });
  };
  const schemaOf = (given: InputSchema): InputSchema => {
    const schema = asSchema(checked(given));
    const { validate } = schema;
    // With nothing here to check them, its bounds are left for the server to enforce.
    if (!validate) return schema;
    return jsonSchema(async () => withBoundsInWords(await schema.jsonSchema) as object, { validate });
  };
  return Object.fromEntries(
    Object.entries(tools).map(([name, tool]) => [
      name,
      { ...tool, inputSchema: schemaOf(tool.inputSchema), execute: undefined } as Tool,
    ]),
  );
}

export interface ToolRun extends WorkContext {
  tools: ModelTools;
  messages: ModelMessage[];
  maxChars: number;
  redact: Redact;
}

/** A tool may report its progress by yielding, and then its last value is its result. */
async function finalValue(returned: unknown): Promise<unknown> {
  if (typeof returned !== 'object' || returned === null || !(Symbol.asyncIterator in returned)) return returned;
  let last: unknown;
  for await (last of returned as AsyncIterable<unknown>);
  return last;
}

/** A tool's failure is returned to the model. A denied approval is thrown instead, and ends the step. */
export async function runTool({ toolCallId, toolName, input }: ToolCall, run: ToolRun): Promise<ToolResultPart> {
  const { tools, messages, signal, requestApproval } = run;
  const tool = tools[toolName] as Tool & ModelTool;
  // One line each, so that a reader can tell a call from the model's words.
  const logged = (text: string): string => cut(run.redact(text), LOGGED_CHARS).replace(/[\r\n]+/g, ' ');
  run.log(`> ${toolName} ${logged(JSON.stringify(input ?? {}))}\n`);
  // The tool is named, or a retry could spend the approval on another tool with the same action and input.
  if (tool.action !== undefined) await requestApproval(tool.action, { tool: toolName, input });
  signal.throwIfAborted();

  const shown = (text: string): string => cut(run.redact(text), run.maxChars);
  let output: ToolResultPart['output'];
  try {
    const value = await finalValue(
      tool.execute?.(input, {
        toolCallId,
        messages,
        abortSignal: signal,
        experimental_context: { cwd: run.cwd ?? process.cwd() },
      }),
    );
    const own = await tool.toModelOutput?.({ toolCallId, input, output: value });
    output = own
      ? run.redact(own)
      : { type: 'text', value: shown(typeof value === 'string' ? value : JSON.stringify(value ?? null)) };
  } catch (error) {
    run.log(`> ${toolName} failed: ${logged(messageOf(error))}\n`);
    output = { type: 'error-text', value: shown(messageOf(error)) };
  }
  return { type: 'tool-result', toolCallId, toolName, output };
}
