import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { startFaultCode } from '../../src/node/adapters/start-fault.js';
import { BIN, tempFolder } from '../support/daemon.js';

/** In a new network namespace no interface is up, as early in a boot. */
const beforeNetwork = (...command: string[]) =>
  spawnSync('unshare', ['--map-root-user', '--net', ...command], { encoding: 'utf8', timeout: 50_000 });

test.for(['start', 'relay'])(
  '%s does not exit as for bad input when its address is not up yet',
  (command, { skip }) => {
    skip(beforeNetwork('true').status !== 0, 'network namespaces cannot be made here');
    const args = [command, '--home', tempFolder(), '--listen', '/ip6/2001:db8::7/tcp/4001'];
    expect(beforeNetwork(process.execPath, BIN, ...args)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(
        /Cannot listen on \/ip6\/2001:db8::7.*Try again once this machine has that address/,
      ),
    });
  },
);

test('a fault that can pass is told from a mistake, however deep its cause', () => {
  const causes = [
    { code: 'ENOSPC' },
    { cause: { code: 'ECONNREFUSED' } },
    { code: 'EACCES' },
    { code: 'ENOENT' },
    undefined,
  ];
  expect(causes.map(startFaultCode)).toEqual([...Array(2).fill('unavailable'), ...Array(3).fill('invalid_input')]);
});
