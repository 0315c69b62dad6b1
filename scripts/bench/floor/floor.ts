/** The lower bound on the cost of a sequential step, measured on the libraries alone. */
import { generateKeyPairSync, randomBytes, sign, verify } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { multiaddr } from '@multiformats/multiaddr';
import { Level } from 'level';
import { startChild } from '../child.js';
import { median, msTaken } from '../numbers.js';
import type { Scope } from '../scope.js';
import type { Echo } from './echo.js';
import { createBareHost, ECHO } from './host.js';

const SAMPLES = 1_000;
/** About the size of an act or a commit. */
const RECORD = randomBytes(400);

export interface FloorPart {
  name: string;
  ms: number;
}

/** The measured rounds follow the same number of warm-up rounds. */
async function medianMs({ signal }: Scope, run: (at: number) => unknown): Promise<number> {
  const samples: number[] = [];
  for (let at = 0; at < 2 * SAMPLES; at++) {
    signal.throwIfAborted();
    samples.push(await msTaken(() => run(at)));
  }
  return median(samples.slice(SAMPLES));
}

async function roundTrip(scope: Scope): Promise<number> {
  const echo = await startChild<Echo>(scope, new URL('./echo.ts', import.meta.url), {});
  const host = await createBareHost([]);
  scope.defer(() => host.stop());
  const stream = await host.dialProtocol(multiaddr(await echo.call('address')), ECHO, { signal: scope.signal });
  return medianMs(scope, async () => {
    stream.send(RECORD);
    for (let received = 0; received < RECORD.length; ) {
      const [{ data }] = await once(stream, 'message', { signal: scope.signal });
      received += data.byteLength;
    }
  });
}

async function syncedWrite(scope: Scope, folder: string): Promise<number> {
  const db = new Level<string, Uint8Array>(join(folder, 'floor'), { valueEncoding: 'view' });
  scope.defer(() => db.close());
  await db.open();
  return medianMs(scope, (at) => db.put(String(at), RECORD, { sync: true }));
}

function twoSignatures(scope: Scope): Promise<number> {
  const signers = [generateKeyPairSync('ed25519'), generateKeyPairSync('ed25519')];
  return medianMs(scope, () => {
    for (const { privateKey, publicKey } of signers) {
      if (!verify(null, RECORD, publicKey, sign(null, RECORD, privateKey))) throw new Error('A signature was refused.');
    }
  });
}

export async function measureFloor(scope: Scope, folder: string): Promise<FloorPart[]> {
  return [
    { name: 'A round trip on an open libp2p stream', ms: await roundTrip(scope) },
    { name: 'A synced LevelDB write', ms: await syncedWrite(scope, folder) },
    { name: 'Two signatures made and checked', ms: await twoSignatures(scope) },
  ];
}
