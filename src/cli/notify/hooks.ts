/** The two ways out: a webhook and a command. */
import { KEY_VARIABLE } from '../../agents/models/secrets.js';
import { proxiedFetch, whyUnreachable } from '../../agents/proxy.js';
import { runCommand } from '../../agents/run-command.js';
import { jsonOf } from '../terminal/text.js';
import { type Hook, HookRefusal } from './notification.js';

const WEBHOOK_TIMEOUT_MS = 10_000;
const COMMAND_TIMEOUT_MS = 30_000;

const mayPass = (status: number): boolean => status >= 500 || status === 408 || status === 429;

export function webhook(url: URL): Hook {
  return {
    name: 'url',
    timeoutMs: WEBHOOK_TIMEOUT_MS,
    async send(notification, signal) {
      const headers = { 'content-type': 'application/json' };
      const request = { method: 'POST', headers, body: jsonOf(notification), signal };
      const { ok, status, body } = await proxiedFetch(url, request).catch((error: unknown) => {
        signal.throwIfAborted();
        throw new Error(`The server could not be reached${whyUnreachable(url, error)}.`);
      });
      await body?.cancel().catch(() => {});
      if (ok) return;
      if (mayPass(status)) throw new Error(`The server answered ${status}.`);
      throw new HookRefusal(`The server answered ${status}${status < 400 ? ', and redirects are not followed' : ''}.`);
    },
  };
}

export function commandHook(command: string): Hook {
  const keys = Object.keys(process.env).filter((name) => KEY_VARIABLE.test(name));
  const env = Object.fromEntries(keys.map((name) => [name, undefined]));
  return {
    name: 'exec',
    timeoutMs: COMMAND_TIMEOUT_MS,
    async send(notification, signal) {
      await runCommand(command, { env, input: `${jsonOf(notification)}\n`, signal });
    },
  };
}
