/** Every route with what it takes and answers: the operations, and the few that are only HTTP's. */

import { z } from 'zod';
import { ERROR_CODES } from '../errors.js';
import { uploadedSchema } from '../operations/artifacts.js';
import { workOptionsSchema } from '../operations/engine.js';
import { eventSchema } from '../operations/events.js';
import { durationMs, epochMs, id } from '../operations/fields.js';
import { operation } from '../operations/operation.js';
import { followedStepSchema, stepOutputSchema } from '../operations/output.js';
import { askSchema } from '../operations/questions.js';
import type { Scope } from '../operations/scopes.js';
import * as shapes from '../operations/shapes.js';
import { OPERATIONS } from '../operations/table.js';
import { goWith } from '../protocol/keywords.js';
import { LIMITS } from '../protocol/limits.js';
import type { ReportData } from '../research/report/data.js';
import { citationSchema } from '../rules/knowledge/citations.js';
import { sessionOptionsSchema } from './sessions.js';
import { TOKEN_OPERATIONS } from './tokens.js';
import { endingSchema, logSchema, requestSchema } from './worker-host.js';

export const errorSchema = z.object({ code: z.enum(ERROR_CODES), message: z.string() });

export interface Route {
  path: string;
  method?: 'get';
  name: string;
  description: string;
  /** The least that a token needs, by default `full`. */
  scope?: Scope;
  input?: z.ZodType;
  output: z.ZodType;
  /** The answer is server-sent events, and `output` describes the data of each. */
  streams?: true;
  /** The answer is a file's bytes. An artifact may also be a folder. */
  isFile?: 'file' | 'artifact';
  /** The request is a file's bytes. */
  takesFile?: true;
  takesSession?: true;
}

const message = <Shape extends z.ZodRawShape>(type: string, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

/** Called like the node's own operations, and answered by the server. */
export const HTTP_OPERATIONS = {
  createPass: operation({
    description:
      'A pass that stands in for the token until the daemon stops, and a key that signs the pass of a later run. ' +
      'Both end in a week, to which a pass cannot add.',
    scope: 'read',
    input: {},
    output: z.object({
      pass: z.string(),
      key: z.string().optional().describe('Left out if the caller has a pass from this call.'),
      expiresAt: epochMs,
    }),
  }),
  readPlan: operation({
    description: "Read and check a plan file's text, and give what `summon` takes. `goal` replaces the plan's own.",
    scope: 'read',
    input: {
      text: z.string().max(LIMITS.contentBytes),
      goal: z.string().optional(),
      values: z
        .record(z.string(), z.string())
        .optional()
        .describe('Text for its parameters, read as --param reads it.'),
    },
    output: OPERATIONS.summon.input.clone(),
  }),
  getMissionReport: operation({
    description: "A mission's report and references, as they stand or as they stood after a cycle.",
    scope: 'read',
    input: {
      id,
      cycle: z.int().min(1).optional(),
      passageLinks: z.boolean().optional().describe('In the Markdown, each citation links to #passage- and its key.'),
    },
    output: z.object({
      markdown: z.string(),
      bibtex: z.string(),
      data: z.looseObject({}).describe('What both are written from.') as z.ZodType as z.ZodType<ReportData>,
    }),
  }),
  getCitedPassage: operation({
    description: "A citation's passage within the text around it, as the mission read it.",
    scope: 'read',
    input: {
      records: OPERATIONS.getArtifact.input.shape.cid.describe("These three are the citation's, in a report's data."),
      ...citationSchema.pick({ id: true, quote: true }).shape,
    },
    output: z.object({
      title: z.string(),
      label: z.string().describe('The work, and where the passage stood in it.'),
      parts: z.array(z.object({ text: z.string(), isQuoted: z.boolean() })),
    }),
  }),
  ...TOKEN_OPERATIONS,
  stop: operation({
    description: 'Begin to stop the daemon, and answer at once. With `drain` it first waits as that operation does.',
    input: { drain: z.boolean().default(false), timeoutMs: durationMs.optional() },
    together: goWith(['timeoutMs'], 'drain', [true]),
    output: z.object({}),
  }),
};

export const ROUTES: Route[] = [
  ...Object.entries(HTTP_OPERATIONS).map(([name, { description, scope, input, output }]) => ({
    path: name,
    name,
    description,
    scope,
    input,
    output,
  })),
  ...Object.entries(OPERATIONS).map(
    ([name, { description, scope, input, output }]): Route => ({
      path: name,
      name,
      description,
      scope,
      input,
      output,
      takesSession: true,
    }),
  ),
  {
    path: 'events',
    method: 'get',
    name: 'streamEvents',
    scope: 'read',
    description: 'A hello, then every event from that moment on.',
    output: z.union([message('hello', { did: z.string(), addresses: z.array(z.string()) }), eventSchema]),
    streams: true,
  },
  {
    path: 'followStep',
    name: 'followStep',
    scope: 'read',
    description: 'What a step writes, from its start until it ends. If following fails, the last message says why.',
    input: followedStepSchema,
    output: z.union([stepOutputSchema, z.object({ error: errorSchema })]),
    streams: true,
  },
  {
    path: 'sessions',
    name: 'openSession',
    scope: 'work',
    description: 'A session. If this response is closed before the session is ended, each of its steps loses a lease.',
    input: sessionOptionsSchema,
    output: message('session', { session: z.string() }),
    streams: true,
  },
  {
    path: 'sessions/{id}/end',
    name: 'endSession',
    scope: 'work',
    description: 'End a session. It answers once its steps are released, which costs them nothing.',
    output: z.object({}),
  },
  {
    path: 'workers',
    name: 'startWorker',
    scope: 'work',
    description: 'Steps as they are granted, each as a run to end. Hanging up without a stop loses their leases.',
    input: workOptionsSchema,
    output: z.union([
      message('worker', { worker: z.string() }),
      message('step', { run: z.string(), step: shapes.heldStepSchema }),
      message('abort', { run: z.string(), reason: errorSchema }),
    ]),
    streams: true,
  },
  {
    path: 'workers/{id}/stop',
    name: 'stopWorker',
    scope: 'work',
    description: "Stop a worker. It answers once the worker's steps are released.",
    output: z.object({}),
  },
  {
    path: 'runs/{id}/end',
    name: 'endRun',
    scope: 'work',
    description: 'End a run with its outcome, which is a memo, a result or a verdict, or else with an error.',
    input: endingSchema,
    output: z.object({}),
  },
  {
    path: 'runs/{id}/ask',
    name: 'ask',
    scope: 'work',
    description: 'Ask a person a question during a run. It answers once an approver has.',
    input: askSchema,
    output: z.object({ answer: z.string() }),
  },
  {
    path: 'runs/{id}/log',
    name: 'logRun',
    scope: 'work',
    description: "Add text to a run's live output and transcript.",
    input: logSchema,
    output: z.object({}),
  },
  {
    path: 'runs/{id}/requestApproval',
    name: 'requestApproval',
    scope: 'work',
    description: 'Ask leave for an action during a run. It answers once an approver has.',
    input: requestSchema,
    output: z.object({ approved: z.literal(true), by: z.string().optional() }),
  },
  {
    path: 'uploadFile',
    name: 'uploadFile',
    scope: 'work',
    description: "Send a file or a folder, for a result to name as an artifact's `upload`.",
    output: uploadedSchema,
    takesFile: true,
  },
  {
    path: 'downloadArtifact',
    name: 'downloadArtifact',
    scope: 'read',
    description: "An artifact's bytes, fetched from the room if this node lacks them.",
    input: OPERATIONS.getArtifact.input.clone(),
    output: z.string(),
    isFile: 'artifact',
  },
  {
    path: 'backup',
    name: 'backup',
    description: "A backup of the node, which holds its key. Only the home's own token can ask.",
    input: z.strictObject({}),
    output: z.string(),
    isFile: 'file',
  },
  {
    path: 'openapi.json',
    method: 'get',
    name: 'getOpenApi',
    scope: 'read',
    description: 'This document.',
    output: z.object({ openapi: z.string() }),
  },
];
