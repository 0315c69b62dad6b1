/** The API as an OpenAPI 3.1 document, generated from the operations table. */

import { z } from 'zod';
import { ERROR_CODES } from '../errors.js';
import { artifactSchema } from '../operations/artifacts.js';
import { eventSchema } from '../operations/events.js';
import { missionSchema } from '../operations/missions.js';
import { questionSchema } from '../operations/questions.js';
import * as shapes from '../operations/shapes.js';
import { peerSchema, roomSchema } from '../operations/status.js';
import { planStepSchema, stepIdSchema } from '../rules/chain/plan.js';
import { cardSchema } from '../rules/knowledge/cards.js';
import { checkpointSchema } from '../rules/mission/checkpoint.js';
import { FILE_TYPE, FOLDER_TYPE } from './file-wire.js';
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

const schemaUri = (id: string): string => `#/components/schemas/${id}`;
const content = (type: string, id: string) => ({ [type]: { schema: { $ref: schemaUri(id) } } });

/** Schemas that refer to each other by name. One that is added twice keeps its first name. */
class Components {
  readonly #registry = z.registry<{ id: string }>();

  constructor(private readonly io: 'input' | 'output') {}

  add(name: string, schema: z.ZodType): string {
    const id = this.#registry.get(schema)?.id ?? name.replace(/^./, (first) => first.toUpperCase());
    if (!this.#registry.has(schema)) this.#registry.add(schema, { id });
    return id;
  }

  toJson(): Record<string, object> {
    const { io } = this;
    const { schemas } = z.toJSONSchema(this.#registry, {
      io,
      uri: schemaUri,
      unrepresentable: 'any',
      override({ zodSchema, jsonSchema }) {
        if (io === 'input') return;
        if (zodSchema === stepIdSchema) jsonSchema.type = 'string';
        // A member on a later release may have written another value, which is answered as it is.
        if (jsonSchema.enum) {
          jsonSchema.anyOf = [{ enum: jsonSchema.enum }, { type: 'string' }];
          delete jsonSchema.enum;
        }
        // A later release may add fields to an answer.
        if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      },
    });
    return Object.fromEntries(Object.entries(schemas).map(([id, { $id, $schema, ...schema }]) => [id, schema]));
  }
}

function describeErrors(): string {
  const lines = ERROR_CODES.map((code) => `${STATUSES[code]} \`${code}\``).sort();
  return `A refusal. A missing or wrong token is 401 \`not_authorized\`; otherwise: ${lines.join(', ')}.`;
}

export function openApiDocument(url: string): Record<string, unknown> {
  const inputs = new Components('input');
  const outputs = new Components('output');
  for (const [name, schema] of Object.entries(NAMED)) outputs.add(name, schema);
  // A group holds steps, and a schema can refer to itself only by name.
  inputs.add('PlanStep', planStepSchema);

  const pathOf = ({
    path,
    method,
    name,
    description,
    scope,
    input,
    output,
    streams,
    isFile,
    takesFile,
    takesSession,
  }: Route) => ({
    [method ?? 'post']: {
      operationId: name,
      description,
      security: [{ token: [scope ?? 'full'] }],
      parameters: [
        ...(path.includes('{id}') ? [{ name: 'id', in: 'path', required: true, schema: { type: 'string' } }] : []),
        ...(takesSession ? [{ $ref: '#/components/parameters/Session' }] : []),
      ],
      requestBody: takesFile
        ? { required: true, content: { [FILE_TYPE]: {}, [FOLDER_TYPE]: {} } }
        : input && {
            required: !input.safeParse({}).success,
            content: content(JSON_TYPE, inputs.add(`${name}Request`, input)),
          },
      responses: {
        200: {
          description: streams ? 'Server-sent events. The schema is that of the JSON in each `data` line.' : 'Done.',
          content: isFile
            ? { [FILE_TYPE]: {} }
            : content(streams ? EVENTS_TYPE : JSON_TYPE, outputs.add(`${name}Response`, output)),
        },
        default: { $ref: '#/components/responses/Refusal' },
      },
    },
  });
  const paths = Object.fromEntries(ROUTES.map((route) => [`/v1/${route.path}`, pathOf(route)]));
  const refusal = content(JSON_TYPE, outputs.add('Refusal', z.object({ error: errorSchema })));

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
      responses: { Refusal: { description: describeErrors(), content: refusal } },
      schemas: { ...outputs.toJson(), ...inputs.toJson() },
    },
  };
}
