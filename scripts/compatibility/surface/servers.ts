/** HTTP routes with the operations' fields, MCP tools and metrics, each from the code that serves it. */
import { Client, InMemoryTransport } from '@modelcontextprotocol/client';
import { Access } from '../../../src/api/access.js';
import type { Attachment } from '../../../src/api/mcp/attachment.js';
import { createMcpServer } from '../../../src/api/mcp/server.js';
import { metricsOf } from '../../../src/api/metrics.js';
import { ROUTES } from '../../../src/api/route-table.js';
import { createRoutes } from '../../../src/api/routes.js';
import { STATUSES } from '../../../src/api/statuses.js';
import { Tally } from '../../../src/api/tally.js';
import { Tokens } from '../../../src/api/tokens.js';
import { SESSION_HEADER } from '../../../src/api/wire.js';
import { WorkerHost } from '../../../src/api/worker-host.js';
import type { Engine } from '../../../src/operations/engine.js';
import { OPERATIONS } from '../../../src/operations/table.js';
import { factsOfJsonSchema, factsOfSchema, type Schema } from './schemas.js';
import { type Fact, REQUIRES } from './surface.js';

const STATUS = {
  did: '',
  name: '',
  rooms: [{ room_id: '', name: '', peers: 0 }],
  active_chains: 0,
  concurrency: 0,
  queued: 0,
  holding: [],
  leaders: [],
  problems: [],
};

const ANSWERS: Record<string, unknown> = {
  getStatus: STATUS,
  getSwarmStatus: { room: '', agents: [{ self: true, spent: { cost: 0, tokens: 0 } }] },
};

/** A stub node with just enough to start the servers and read the metrics. */
const ENGINE = { call: async (name: string) => ANSWERS[name] ?? [] } as unknown as Engine;
const TALLY = new Tally('');

function* factsOfHttp(): Generator<Fact> {
  const access = new Access('', new Tokens(''), '');
  const guards = new Set(access.guard.routes.map(({ handler }) => handler));
  const options = { access, upkeep: { home: '' }, tally: TALLY, closing: AbortSignal.abort() };
  for (const { method, path, handler } of createRoutes(ENGINE, new WorkerHost(ENGINE), options).routes) {
    if (method !== 'ALL' && !guards.has(handler)) yield [`http ${method}`, path.replace(/:\w+/g, ':id')];
  }
  for (const [code, status] of Object.entries(STATUSES)) yield ['http statuses', `${code}:${status}`];
  yield ['http headers', SESSION_HEADER];

  for (const { name, input, output } of ROUTES) {
    if (input) yield* factsOfSchema(`operation ${name} input`, input, 'input');
    yield* factsOfSchema(`operation ${name} output`, output, 'output');
  }
  // One more argument by position would displace the object that follows them.
  for (const [name, { args }] of Object.entries(OPERATIONS)) yield [`operation ${name} input`, `(${args.join()})`];
}

async function factsOfMcp(): Promise<Fact[]> {
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: 'surface', version: '1' });
  await createMcpServer({} as Attachment, { allowApprove: true }).connect(far);
  await client.connect(near);
  const { tools } = await client.listTools().finally(() => client.close());
  // The fields within fields are the operations' own.
  return tools.flatMap(({ name, inputSchema }) =>
    [...factsOfJsonSchema(`mcp ${name}`, inputSchema as Schema, 'input')].filter(([subject]) =>
      [`mcp ${name}`, `mcp ${name}${REQUIRES}`].includes(subject),
    ),
  );
}

async function factsOfMetrics(): Promise<Fact[]> {
  const text = await (await metricsOf(ENGINE, TALLY)).text();
  return [...text.matchAll(/^(society_\w+)(\{.*\})?/gm)].flatMap(([, name, labels = '']) =>
    [name, ...(labels.match(/outcome="\w+"|\w+(?==")/g) ?? []).map((label) => `${name}{${label}}`)].map(
      (fact): Fact => ['metrics', fact as string],
    ),
  );
}

export async function factsOfServers(): Promise<Fact[]> {
  return [...factsOfHttp(), ...(await factsOfMcp()), ...(await factsOfMetrics())];
}
