import { createHmac, randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempFolder } from '../support/daemon.js';

export const SECRET = 'a4f1c09be77d2c3a';

export const PLAN = `goal: Look at it
params: { title: { type: string } }
steps: [{ step_id: hold, wait_for: ci }]
`;

/** A new folder with these files. A name that ends in "/" is a folder. */
export function folderWith(files: Record<string, string | Buffer>): string {
  const folder = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, `${name}x`)), { recursive: true });
    if (!name.endsWith('/')) writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const fromGitHub = (body: string, type = 'issues', secret = SECRET): Record<string, string> => ({
  'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
  'x-github-event': type,
  'x-github-delivery': randomUUID(),
});
