/** The metrics and the example files, as Prometheus's and systemd's own tools see them. */
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fillNode } from '../support/busy-node.js';
import { startDaemon, tempFolder } from '../support/daemon.js';

const example = (name: string): string =>
  readFileSync(new URL(`../../examples/deploy/${name}`, import.meta.url), 'utf8');

function skipsWithout(program: string): boolean {
  if (!spawnSync(program, ['--version']).error) return false;
  process.stderr.write(`Skipping the checks with ${program}, because it is not installed.\n`);
  return true;
}

function run(program: string, args: string[], input?: string): { status: number | null; said: string } {
  const { status, stdout, stderr } = spawnSync(program, args, { input, encoding: 'utf8' });
  return { status, said: stdout + stderr };
}

function saved(name: string, text: string): string {
  const path = join(tempFolder(), name);
  writeFileSync(path, text);
  return path;
}

describe.skipIf(skipsWithout('promtool'))('promtool', () => {
  test('finds no fault in the metrics of a new daemon, or of a busy one', async () => {
    const { api, home, client } = await startDaemon(['--name', 'a "quoted" \\ café']);
    const headers = { authorization: `Bearer ${readFileSync(join(home, 'api-token'), 'utf8').trim()}` };
    const scrape = async () => (await fetch(`${api}/metrics`, { headers })).text();
    expect(run('promtool', ['check', 'metrics'], await scrape())).toEqual({ status: 0, said: '' });

    await client.useRoom((await client.createRoom('lab "one"')).room_id);
    await fillNode(client);
    const metrics = await scrape();
    expect(metrics).toMatch(/^society_spent_dollars_total\{.+\} 0\.5$/m);
    expect(run('promtool', ['check', 'metrics'], metrics)).toEqual({ status: 0, said: '' });
  });

  test('takes the example configuration', () => {
    const config = example('prometheus.yml').replace('/etc/prometheus/society-token', saved('token', 'secret'));
    expect(run('promtool', ['check', 'config', saved('prometheus.yml', config)])).toEqual({
      status: 0,
      said: expect.stringContaining('SUCCESS'),
    });
  });
});

describe.skipIf(skipsWithout('systemd-analyze'))('systemd-analyze', () => {
  test.for(['society-node.service', 'society-relay.service'])('finds no fault in %s', (name) => {
    // It exits with 0 after a warning, and may also warn of the machine's own units.
    const verify = (text: string) => {
      const { status, said } = run('systemd-analyze', ['verify', saved(name, text)]);
      return { status, warnings: said.split('\n').filter((line) => line.includes(name)) };
    };
    expect(verify(example(name))).toEqual({ status: 0, warnings: [] });
    expect(verify(example(name).replace('RestartSec', 'RestartSecs')).warnings).not.toEqual([]);
  });
});
