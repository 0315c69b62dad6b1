/** The secrets of this process. One set serves all its nodes, commands and models, since any of them could leak one. */
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { Secrets } from '../../secrets/secrets.js';
import { secretsInVariable } from '../../secrets/variables.js';

const secrets = new Secrets();

/** A variable such as GOOGLE_APPLICATION_CREDENTIALS only says where a secret is kept. */
const isPath = (value: string): boolean => isAbsolute(value) && existsSync(value);

/** Each call also adds the secrets that are now in the environment. */
export function knownSecrets(): Secrets {
  for (const [name, value = ''] of Object.entries(process.env)) {
    for (const secret of secretsInVariable(name, value)) if (!isPath(secret)) secrets.add(secret);
  }
  return secrets;
}
