/** `start --serve-a2a`, with the official Python SDK as the caller. */
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';
import { type ServedRoom, serveRoom } from '../a2a/served-room.js';
import { cachedVenv, INSTALL_MS, pinsIn, skipsWithoutPython, type Venv } from '../support/python.js';

const CALLER = fileURLToPath(new URL('./a2a/caller.py', import.meta.url));

describe.skipIf(skipsWithoutPython('the tests of a Python A2A caller'))('a caller on the Python SDK', () => {
  let venv: Venv;
  let room: ServedRoom;
  beforeAll(async () => {
    venv = await cachedVenv(pinsIn(new URL('./a2a/requirements.txt', import.meta.url)));
    room = await serveRoom();
    room.client.work(async ({ goal, inputs }, { ask }) => ({
      memo: `${goal} (${inputs[0]?.artifacts[0]?.content}): ${await ask('Which colour?')}`,
      artifacts: [{ artifact_type: 'image', name: 'door.bin', content: Uint8Array.of(0, 255) }],
    }));
  }, INSTALL_MS);

  test.each(['streaming', 'blocking'])('completes a task with files and a question, %s', async (mode) => {
    const env = { ...process.env, A2A_TOKEN: room.token() };
    const seen = JSON.parse((await promisify(execFile)(venv.python, [CALLER, room.url, mode], { env })).stdout);
    expect(seen).toMatchObject({
      states: ['TASK_STATE_INPUT_REQUIRED', 'TASK_STATE_COMPLETED'],
      question: 'Which colour?',
      results: ['Paint the door (oak): blue', { 'door.bin': [0, 255] }],
      listed: [seen.id],
    });
    expect((await room.client.getChain(seen.id)).status).toBe('completed');
  });
});
