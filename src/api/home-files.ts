/** How a client finds the daemon of a home: `api.json` says where it listens, and `api-token` lets the client in. */
import { randomBytes } from 'node:crypto';
import { readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { knownSecrets } from '../node/adapters/known-secrets.js';

const ADDRESS_FILE = 'api.json';
const TOKEN_FILE = 'api-token';
const PORT_FILE = 'api-port';
const TOKEN = /^[\w-]{43}$/;

const mcpFlagsSchema = z.record(z.string(), z.array(z.string()));
export type McpFlags = z.infer<typeof mcpFlagsSchema>;

const addressSchema = z.object({
  url: z.string().regex(/^http:\/\/127\.0\.0\.1:\d+$/),
  pid: z.int().positive(),
  folder: z.string().optional(),
  run: z.string().optional(),
  mcp: mcpFlagsSchema.optional(),
  documents: z.string().optional(),
});

export interface Endpoint {
  url: string;
  token: string;
  pid: number;
  /** Drawn at each start. A pass holds for one run. */
  run?: string;
  /** Set if the node runs inside an `mcp` process: the flags that it was given. */
  mcp?: McpFlags;
  /** The folder that its research reads, to which a report links. */
  documents?: string;
}

/** A config file, or an MCP client's, passes through no shell, so `~` is expanded here. */
export function withHomeFolder(path: string): string {
  return path.replace(/^~(?=$|[/\\])/, () => homedir());
}

export function resolveHome(home?: string): string {
  return resolve(withHomeFolder(home || process.env.SOCIETY_HOME || '~/.society'));
}

async function writePrivately(path: string, text: string): Promise<void> {
  const draft = `${path}.${process.pid}.tmp`;
  await writeFile(draft, text, { mode: 0o600 });
  await rename(draft, path);
}

async function readToken(home: string): Promise<string> {
  return (await readFile(join(home, TOKEN_FILE), 'utf8')).trim();
}

/** The token outlasts restarts, so that scripts can keep it. Deleting its file makes the next start draw another. */
export async function ensureToken(home: string): Promise<string> {
  const kept = await readToken(home).catch(() => '');
  const token = TOKEN.test(kept) ? kept : randomBytes(32).toString('base64url');
  knownSecrets().add(token);
  // The file is written even if the token is unchanged, which restores its permissions in a home that was copied.
  await writePrivately(join(home, TOKEN_FILE), `${token}\n`);
  return token;
}

/** The same by whatever path the folder is reached, and different for a copy of it. */
async function folderOf(home: string): Promise<string> {
  const { dev, ino } = await stat(home, { bigint: true });
  return `${dev}:${ino}`;
}

export async function announce(
  home: string,
  url: string,
  about: Pick<Endpoint, 'run' | 'mcp' | 'documents'> = {},
): Promise<void> {
  const address = { url, pid: process.pid, folder: await folderOf(home), ...about };
  await writePrivately(join(home, PORT_FILE), `${new URL(url).port} ${address.folder}\n`);
  await writePrivately(join(home, ADDRESS_FILE), `${JSON.stringify(address)}\n`);
}

/** The port of the home's last daemon. A copy of a home has none, so that it does not take the original's. */
export async function lastPort(home: string): Promise<number | undefined> {
  const [port, folder] = (await readFile(join(home, PORT_FILE), 'utf8').catch(() => '')).trim().split(' ');
  return folder === (await folderOf(home)) ? Number(port) : undefined;
}

export function withdraw(home: string): Promise<void> {
  return rm(join(home, ADDRESS_FILE), { force: true });
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** `token` takes the place of the home's own. */
export async function findEndpoint(home: string, token?: string): Promise<Endpoint | undefined> {
  try {
    const { folder, ...address } = addressSchema.parse(JSON.parse(await readFile(join(home, ADDRESS_FILE), 'utf8')));
    // In a copy of a home, the file leads to the original's daemon.
    if (folder !== undefined && folder !== (await folderOf(home))) return undefined;
    // A killed daemon leaves its file behind, and whoever has its port now must not be sent the token.
    return isAlive(address.pid) ? { ...address, token: token ?? (await readToken(home)) } : undefined;
  } catch {
    return undefined;
  }
}
