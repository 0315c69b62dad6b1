/** The HTTP API against its own document, as Python's tools see them. */
import { execFile, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';
import { openApiDocument } from '../../src/api/openapi.js';
import { ROUTES } from '../../src/api/route-table.js';
import { tempFolder } from '../support/daemon.js';
import { cachedVenv, PYTHON, pinsIn, skipsWithoutPython, type Venv } from '../support/python.js';

const here = (name: string): string => fileURLToPath(new URL(`api-fuzz/${name}`, import.meta.url));

/** Flags of `schemathesis run`, for a wider search by hand. */
const FLAGS = (process.env.SCHEMATHESIS_FLAGS ?? '--phases=fuzzing --max-examples=5 --seed=1').split(' ');

/** With these, `unshare` runs a command that has no network but loopback, and whose processes all end with it. */
const ISOLATED = [
  ...['--map-root-user', '--net', '--pid', '--mount-proc', '--kill-child'],
  ...['sh', '-c', 'ip link set lo up && exec "$@"', 'sh'],
];

function skipsWithoutTools(): boolean {
  const what = 'the checks of the OpenAPI document';
  if (skipsWithoutPython(what)) return true;
  if (spawnSync(PYTHON, ['-c', 'import sys; assert sys.version_info >= (3, 11)']).status === 0) return false;
  process.stderr.write(`Skipping ${what}, because schemathesis needs Python 3.11.\n`);
  return true;
}

function skipsWithoutNamespace(): boolean {
  if (spawnSync('unshare', [...ISOLATED, 'true']).status === 0) return false;
  process.stderr.write('Skipping schemathesis, because no network namespace can be made with unshare and ip.\n');
  return true;
}

interface Answer {
  operation: string;
  /** Whether the request fits the document. */
  isValid: boolean;
  body: object | null;
  status: number;
}

/** What the API has against a request's types, fields and bounds, all of which its schema could have said. */
function shapeFaultsOf({ operation, body }: Answer): string[] {
  const issues = ROUTES.find(({ name }) => name === operation)?.input?.safeParse(body ?? {}).error?.issues ?? [];
  return issues
    .filter(({ code }) => code !== 'custom' && code !== 'invalid_union')
    .map(({ path, message }) => `${operation}: ${path.join('.')}: ${message}`);
}

describe.skipIf(skipsWithoutTools())('the OpenAPI document', () => {
  let venv: Venv;
  beforeAll(async () => {
    venv = await cachedVenv(pinsIn(here('requirements.txt')));
  });

  test('passes openapi-spec-validator', async () => {
    const file = join(tempFolder(), 'openapi.json');
    writeFileSync(file, JSON.stringify(openApiDocument('http://127.0.0.1:7411')));
    expect((await promisify(execFile)(venv.bin('openapi-spec-validator'), [file])).stdout).toMatch(/: OK$/m);
  });

  test.skipIf(skipsWithoutNamespace())(
    'describes what a daemon does with generated requests',
    { timeout: 600_000 },
    async ({ signal }) => {
      const folder = tempFolder();
      const program = [
        process.execPath,
        '--import',
        'tsx',
        here('main.ts'),
        folder,
        venv.bin('schemathesis'),
        ...FLAGS,
      ];
      // No key, proxy or collector of the user's reaches the daemon.
      const env = { PATH: process.env.PATH, HOME: folder };
      const failure = await promisify(execFile)('unshare', [...ISOLATED, ...program], {
        env,
        signal,
        killSignal: 'SIGKILL',
      }).then(
        () => '',
        ({ stdout, message }) => `${stdout}\n${message}`,
      );
      if (failure) expect.fail(failure);

      const lines = readFileSync(join(folder, 'answers.jsonl'), 'utf8').trim().split('\n');
      const answers: Answer[] = lines.map((line) => JSON.parse(line));
      const untried = ROUTES.map(({ name }) => name).filter((name) => !answers.some((one) => one.operation === name));
      // Schemathesis leaves out the route from which it read the document.
      expect(untried).toEqual(['getOpenApi']);
      expect(answers.filter(({ isValid, status }) => isValid && status === 400).flatMap(shapeFaultsOf)).toEqual([]);
      const succeeded = new Set(answers.filter(({ status }) => status === 200).map(({ operation }) => operation));
      expect([...succeeded]).toEqual(
        expect.arrayContaining(['getChain', 'getMission', 'getInbox', 'listApprovals', 'getCard', 'streamEvents']),
      );
    },
  );
});
