/** The page across restarts, through a forwarded port, and while another program has the daemon's port. */
import { once } from 'node:events';
import { cpSync, rmSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { dashboardLink } from '../../src/api/dashboard/link.js';
import { lastPort } from '../../src/api/home-files.js';
import { PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { task } from '../support/sim.js';
import { browserTest, look, openDashboard, openTab } from './browser.js';

const home = tempFolder();
let daemon: TestDaemon;
const start = async (name = 'ada') => {
  daemon = await startDaemon(['--name', name], home);
};
beforeAll(() => start());

const portNow = () => Number(new URL(daemon.api).port);
const signedInAs = (page: Page, name: string) => page.getByRole('banner').getByText(name).waitFor();
const saysDown = (page: Page) => page.getByRole('alert').getByText('may be out of date').waitFor();

/** Copies bytes from a port of its own to the daemon's, as `ssh -L` does. */
async function forward(localPort = 0) {
  const sockets = new Set<Socket>();
  const server = createServer((near) => {
    const far = connect(portNow(), '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from
        .on('error', () => {})
        .on('close', () => to.destroy())
        .pipe(to);
    }
  });
  await once(server.listen(localPort, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(close);
  return { port: (server.address() as AddressInfo).port, close };
}

browserTest('the page works through a forwarded port, and carries on when the tunnel is back', async () => {
  const tunnel = await forward();
  const link = new URL(await dashboardLink(home));
  link.port = String(tunnel.port);
  const page = await openTab();
  const hosts = new Set<string>();
  page.on('request', (request) => hosts.add(new URL(request.url()).host));
  await page.goto(link.href);
  await signedInAs(page, 'ada');

  tunnel.close();
  await saysDown(page);
  await daemon.client.summon({ goal: 'Tell the world', steps: [task('post', [], { action: 'publish' })] });
  await forward(tunnel.port);
  await page.getByRole('article').getByLabel('Reason for denying').fill('Not yet');
  await expect
    .poll(async () => {
      await page
        .getByRole('button', { name: 'Deny', exact: true })
        .click({ timeout: 500 })
        .catch(() => {});
      return daemon.client.listApprovals();
    }, PATIENTLY)
    .toEqual([]);
  expect([...hosts]).toEqual([link.host]);
});

browserTest(
  'a restart reuses the port, every tab carries on with no error left, and the old pass is void',
  async () => {
    const page = await openDashboard(home, '/agents');
    const other = await page.context().newPage();
    const asked = other.waitForRequest('**/v1/getStatus');
    await other.goto(daemon.api);
    const { authorization } = (await asked).headers();
    await signedInAs(other, 'ada');
    const { api } = daemon;

    await daemon.stop();
    await Promise.all([page, other].map(saysDown));
    await page.getByRole('link', { name: 'Chains' }).click();
    await page.getByText('The daemon does not answer.', { exact: true }).first().waitFor();
    await look(page, 'daemon-down');
    await start('renamed');
    expect(daemon.api).toBe(api);
    await page.getByText('Tell the world').waitFor();
    for (const tab of [page, other]) {
      await signedInAs(tab, 'renamed');
      await expect.poll(() => tab.getByRole('alert').count(), PATIENTLY).toBe(0);
    }
    expect((await fetch(`${api}/v1/getStatus`, { method: 'POST', headers: { authorization } })).status).toBe(401);

    // The browser is still signed in after a restart during which none of its tabs was open.
    await Promise.all([page.goto('about:blank'), other.close()]);
    await daemon.stop();
    await start();
    await page.goto(api);
    await signedInAs(page, 'ada');
  },
);

browserTest('another program on the port is sent no pass, and the daemon moves to a free one', async () => {
  const page = await openDashboard(home);
  await signedInAs(page, 'ada');
  const port = portNow();
  await daemon.stop();
  await saysDown(page);

  const heard: unknown[] = [];
  const other = createHttpServer(({ url, headers }, response) => {
    heard.push([url.split('?')[0], headers.authorization]);
    response.setHeader('content-type', 'application/json').end('{"run": "1", "proof": "none"}');
  });
  await once(other.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void other.close());
  await page.getByRole('alert').getByText('is not the daemon that signed this browser in').waitFor();
  expect(heard).toEqual([['/proof', undefined]]);

  await start();
  expect(portNow()).not.toBe(port);
  expect(await lastPort(home)).toBe(portNow());
});

browserTest('replacing the token signs an open page out', async () => {
  const page = await openDashboard(home);
  await signedInAs(page, 'ada');
  await daemon.stop();
  rmSync(join(home, 'api-token'));
  await start();
  await page.getByRole('alert').getByText('its token has been replaced').waitFor();
});

test('a copy of a home does not take the port of the original', async () => {
  const copy = tempFolder();
  cpSync(join(home, 'api-port'), join(copy, 'api-port'));
  expect([await lastPort(home), await lastPort(copy)]).toEqual([portNow(), undefined]);
});
