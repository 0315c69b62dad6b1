/** The API as an OpenAPI 3.1 document, generated from the operations table. */

import { z } from 'zod';
import { ERROR_CODES } from '../errors.js';
import { artifactSchema } from '../operations/artifacts.js';
import { eventSchema } from '../operations/events.js';
import { missionSchema } from '../operations/missions.js';
import { questionSchema } from '../operations/questions.js';
import * as shapes from '../operations/shapes.js';
import { peerSchema, roomSchema } from '../operations/status.js';
import { planStepSchema } from '../rules/chain/plan.js';
import { cardSchema } from '../rules/knowledge/cards.js';
import { checkpointSchema } from '../rules/mission/checkpoint.js';
import { EXECUTABLE_HEADER, FILE_TYPE, FOLDER_TYPE } from './file-wire.js';
import { Components } from './json-schemas.js';
import { errorSchema, ROUTES, type Route } from './route-table.js';
import { STATUSES } from './statuses.js';
import { packageVersion } from './version.js';
import { SESSION_HEADER } from './wire.js';

const JSON_TYPE = 'application/json';
const EVENTS_TYPE = 'text/event-stream';

/** Schemas that many answers share are named, so that a generated client has one type for each. */
const NAMED = {
  Approval: shapes.approvalSchema,
  Artifact: artifactSchema,
  Card: cardSchema,
  Chain: shapes.chainSchema,
  Question: questionSchema,
  ChainSummary: shapes.chainSummarySchema,
  Checkpoint: checkpointSchema,
  Error: errorSchema,
  Event: eventSchema,
  HeldStep: shapes.heldStepSchema,
  Mission: missionSchema,
  Peer: peerSchema,
  Receipt: shapes.receiptSchema,
  Room: roomSchema,
  Step: shapes.stepSchema,
  StepInput: shapes.stepInputSchema,
  Warning: shapes.warningSchema,
};

const executable = { description: '`true` if the file is a program.', schema: { type: 'string' } };
const FILE_OR_FOLDER = { [FILE_TYPE]: {}, [FOLDER_TYPE]: {} };

const UPLOAD_PARAMETERS = [
  { name: 'label', in: 'query', description: 'What an error calls the file.', schema: { type: 'string' } },
  { name: EXECUTABLE_HEADER, in: 'header', ...executable },
];

/** The response for each status that a refusal can have, by name. */
function refusals(schema: object): [status: number, name: string, response: object][] {
  const content = { [JSON_TYPE]: { schema } };
  const unauthorized = {
    description: '`not_authorized`: the token is missing, wrong or revoked.',
    headers: { 'WWW-Authenticate': { required: true, schema: { const: 'Bearer' } } },
    content,
  };
  const codesOf = (status: number) => ERROR_CODES.filter((code) => STATUSES[code] === status);
  return [401, ...new Set(Object.values(STATUSES))].map((status) => [
    status,
    `Refusal${status}`,
    status === 401 ? unauthorized : { description: `\`${codesOf(status).join('`, `')}\`.`, content },
  ]);
}

function answerOf({ name, output, streams, isFile }: Route, outputs: Components): object {
  if (isFile === 'file') return { description: 'Done.', content: { [FILE_TYPE]: {} } };
  if (isFile) return { description: 'Done.', headers: { [EXECUTABLE_HEADER]: executable }, content: FILE_OR_FOLDER };
  const schema = outputs.add(`${name}Response`, output);
  if (!streams) return { description: 'Done.', content: { [JSON_TYPE]: { schema } } };
  const data = { type: 'string', contentMediaType: JSON_TYPE, contentSchema: schema };
  return {
    description: 'Server-sent events. The schema is that of one event.',
    content: { [EVENTS_TYPE]: { schema: { type: 'object', properties: { data }, required: ['data'] } } },
  };
}

export function openApiDocument(url: string): Record<string, unknown> {
  const inputs = new Components('input');
  const outputs = new Components('output');
  for (const [name, schema] of Object.entries(NAMED)) outputs.add(name, schema);
  // A group holds steps, and a schema can refer to itself only by name.
  inputs.add('PlanStep', planStepSchema);
  outputs.add('ReadPlanStep', planStepSchema);

  const refused = refusals(outputs.add('Refusal', z.object({ error: errorSchema })));

  function operationOf(route: Route): object {
    const { path, name, description, scope, input, takesFile, takesSession } = route;
    return {
      operationId: name,
      description,
      security: [{ token: [scope ?? 'full'] }],
      parameters: [
        ...(path.includes('{id}') ? [{ name: 'id', in: 'path', required: true, schema: { type: 'string' } }] : []),
        ...(takesSession ? [{ $ref: '#/components/parameters/Session' }] : []),
        ...(takesFile ? UPLOAD_PARAMETERS : []),
      ],
      requestBody: takesFile
        ? { description: 'An empty file has no body.', content: FILE_OR_FOLDER }
        : input && {
            required: !input.safeParse({}).success,
            content: { [JSON_TYPE]: { schema: inputs.add(`${name}Request`, input) } },
          },
      responses: {
        200: answerOf(route, outputs),
        ...Object.fromEntries(refused.map(([status, id]) => [status, { $ref: `#/components/responses/${id}` }])),
      },
    };
  }
  const paths = Object.fromEntries(
    ROUTES.map((route) => [`/v1/${route.path}`, { [route.method ?? 'post']: operationOf(route) }]),
  );

  return {
    openapi: '3.1.0',
    info: { title: 'society-node', version: packageVersion(), description: "A node's operations, served on loopback." },
    servers: [{ url }],
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: {
        token: {
          type: 'http',
          scheme: 'bearer',
          description: 'The file api-token in the home, or a token with at least the scope that a route names.',
        },
      },
      parameters: {
        Session: {
          name: SESSION_HEADER,
          in: 'header',
          description: 'From /v1/sessions. Steps taken with it are released when that session ends.',
          schema: { type: 'string' },
        },
      },
      responses: Object.fromEntries(refused.map(([, id, response]) => [id, response])),
      schemas: { ...outputs.toJson(), ...inputs.toJson() },
    },
  };
}
