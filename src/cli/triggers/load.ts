/** Reads and checks the secrets, plans and folders that triggers name, before the node starts. */
import { opendir, realpath } from 'node:fs/promises';
import { messageOf, SocietyError } from '../../errors.js';
import { didYouMean } from '../../near-names.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import { isMaskable, MIN_SECRET_CHARS } from '../../secrets/secrets.js';
import { type Plan, readPlanFile } from '../plan/plan-file.js';
import { readText } from '../read-text.js';
import {
  type ActionConfig,
  type FolderSource,
  type Scheme,
  type TriggerConfig,
  triggerFault,
  type WebhookSource,
} from './config.js';

export interface Webhook {
  is: 'webhook';
  scheme: Scheme;
  key: Buffer;
}

type SummonConfig = Extract<ActionConfig, { is: 'summon' }>;
export type Action = Exclude<ActionConfig, SummonConfig> | (SummonConfig & { plan: Plan });

export interface Trigger extends Omit<TriggerConfig, 'source' | 'action'> {
  source: Webhook | FolderSource;
  action: Action;
}

interface Surroundings {
  home: string;
  /** The variables that are passed to commands. */
  env?: readonly string[];
}

function at<Value>(name: string, key: string, reading: Promise<Value>): Promise<Value> {
  return reading.catch((error: unknown) => {
    throw error instanceof SocietyError ? triggerFault(name, key, error.message) : error;
  });
}

async function loadWebhook(name: string, { scheme, secret }: WebhookSource, { env }: Surroundings): Promise<Webhook> {
  const [key, holder] = 'file' in secret ? ['secret-file', secret.file] : ['secret-env', secret.variable];
  const fault = (message: string) => triggerFault(name, key, `${holder} ${message}`);
  const written = 'file' in secret ? await at(name, key, readText(holder)) : process.env[holder];
  const text = written?.trim();
  if (!text) throw fault(`is ${written === undefined ? 'not set' : 'empty'}, and a webhook needs a secret.`);
  if (env?.includes(holder))
    throw fault('is also passed to commands, which could then sign events. Remove it from "env".');
  if (/[\r\n]/.test(text)) throw fault('has several lines. It must hold the secret alone.');
  const bare = text.replace(/^whsec_/, '');
  if (!isMaskable(bare))
    throw fault(
      `holds a common word, or under ${MIN_SECRET_CHARS} characters. Make a secret with: openssl rand -hex 32`,
    );
  knownSecrets().add(bare);
  if (scheme === 'github') return { is: 'webhook', scheme, key: Buffer.from(text) };
  if (!/^[A-Za-z0-9+/]+={0,2}$/.test(bare))
    throw fault('does not hold a Standard Webhooks secret, which is "whsec_" and then base64.');
  const bytes = Buffer.from(bare, 'base64');
  knownSecrets().add(bytes);
  return { is: 'webhook', scheme, key: bytes };
}

async function loadFolder(name: string, source: FolderSource, { home }: Surroundings): Promise<FolderSource> {
  const fault = (message: string) => triggerFault(name, 'folder', `${source.path}: ${message}`);
  const folder = await opendir(source.path).catch((error: NodeJS.ErrnoException) => {
    throw fault(error.code === 'ENOENT' || error.code === 'ENOTDIR' ? 'No such folder.' : messageOf(error));
  });
  await folder.close();
  if ((await realpath(source.path)) === (await realpath(home).catch(() => home)))
    throw fault("This is the node's home, which holds its key. Watch a folder inside it, or another one.");
  return source;
}

async function loadSummon(name: string, action: SummonConfig): Promise<Action> {
  const plan = await at(name, 'summon', readPlanFile(action.file));
  const { params = {} } = plan;
  const given = Object.keys({ ...plan.args, ...action.args });
  const known = Object.keys(params);
  const unknown = given.find((arg) => !known.includes(arg));
  if (unknown !== undefined) {
    const remedy = didYouMean(unknown, known) || ` It has ${known.join(', ') || 'none'}.`;
    throw triggerFault(name, 'args', `${action.file} has no parameter "${unknown}".${remedy}`);
  }
  const missing = known.find((param) => !given.includes(param) && params[param]?.default === undefined);
  if (missing) throw triggerFault(name, 'args', `Give "${missing}", which ${action.file} requires.`);
  return { ...action, plan };
}

/** Takes the secrets out of the environment, so that no command, hook or tool inherits one. */
export async function loadTriggers(configs: readonly TriggerConfig[], around: Surroundings): Promise<Trigger[]> {
  const triggers: Trigger[] = [];
  for (const { name, source, when, action } of configs) {
    triggers.push({
      name,
      when,
      source: await (source.is === 'webhook' ? loadWebhook(name, source, around) : loadFolder(name, source, around)),
      action: action.is === 'summon' ? await loadSummon(name, action) : action,
    });
  }
  for (const { source } of configs)
    if (source.is === 'webhook' && 'variable' in source.secret) delete process.env[source.secret.variable];
  return triggers;
}
