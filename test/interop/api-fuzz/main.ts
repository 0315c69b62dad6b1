/**
 * Starts a daemon, fills it, and runs schemathesis against it: `main.ts FOLDER SCHEMATHESIS [FLAG]…`. Generated input can
 * name addresses that the daemon would dial, so this runs only where there is no network but loopback.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Point } from '@noble/ed25519';
import { connect } from '../../../src/api/connect.js';
import { noDaemon } from '../../../src/api/connection.js';
import { findEndpoint } from '../../../src/api/home-files.js';
import { Transport } from '../../../src/api/transport.js';
import type { RunMessage, WorkerMessage } from '../../../src/api/wire.js';
import { spawnDaemon } from '../../../src/cli/mesh/daemon-process.js';
import { didOf } from '../../../src/identity/did.js';
import { fillNode } from '../../support/busy-node.js';

const here = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('Run this in a namespace with only loopback.');
const [folder = '', schemathesis = '', ...flags] = process.argv.slice(2);
const home = join(folder, 'home');

const daemon = await spawnDaemon({ home });
const client = await connect({ home });
const endpoint = await findEndpoint(home);
if (!endpoint) throw noDaemon(home);
const transport = new Transport(endpoint, () => noDaemon(home));

/** A worker that holds one step for as long as this program runs. Whatever the step asks is granted. */
async function startRun(step_id: string): Promise<{ id: string }> {
  const { chain_id } = await client.summon({ goal: 'To run', steps: [{ step_id, description: 'Run' }] });
  client.on('approval', (event) => event.chain_id === chain_id && void client.approve(event.id).catch(() => {}));
  client.on('question', async (event) => {
    if (event.chain_id !== chain_id) return;
    const open = (await client.listQuestions()).find(({ id }) => id === event.id);
    if (open) await client.answer(open.id, open.choices?.[0] ?? 'Yes').catch(() => {});
  });
  return new Promise((resolve) => {
    void transport.stream<WorkerMessage, RunMessage>('workers', {}, ({ run }) => resolve({ id: run }));
  });
}

const { room_id } = await client.createRoom('main');
await client.useRoom(room_id);
const [asking, ending] = [await startRun('asking'), await startRun('ending')];
const stranger = didOf(Point.BASE.toBytes());
const targets = {
  ...(await fillNode(client)),
  ask: asking,
  requestApproval: asking,
  logRun: asking,
  endRun: ending,
  leaveRoom: { room: (await client.createRoom('spare')).room_id },
  revokeToken: await transport.post('createToken', { scope: 'read' }),
  addAdmin: { did: client.did, room: room_id },
  removeMember: { did: stranger, room: room_id },
  admit: { did: stranger, room: room_id },
  readPlan: { text: 'goal: Read\nsteps: [{ step_id: a, description: d, timeout_ms: 1h }]' },
};
writeFileSync(join(folder, 'targets.json'), JSON.stringify(targets));

const fuzzer = spawn(
  schemathesis,
  ['--config-file', here('schemathesis.toml'), 'run', `${daemon.api}/v1/openapi.json`, ...flags],
  {
    cwd: folder,
    stdio: ['ignore', 'inherit', 'inherit'],
    env: {
      ...process.env,
      SCHEMATHESIS_HOOKS: here('hooks.py'),
      TOKEN: endpoint.token,
      PYTHONDONTWRITEBYTECODE: '1',
      PYTHONHASHSEED: '0',
    },
  },
);
const [code] = await once(fuzzer, 'exit');

const isHealthy = await client.checkStore().then(Boolean, (error) => console.log(error));
await client.close();
transport.close();
const exit = await daemon.stop();
if (!isHealthy || exit.code !== 0) console.log(`The daemon ended with ${JSON.stringify(exit)}.\n${daemon.log()}`);
process.exitCode = code === 0 && isHealthy && exit.code === 0 ? 0 : 1;
