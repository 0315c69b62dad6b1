/** The two ways to deliver a notification: a webhook and a command. */
import { failureOf } from '../../agents/commands/failure.js';
import { runProcess } from '../../agents/commands/run-process.js';
import { proxiedFetch, whyUnreachable } from '../../agents/proxy.js';
import { inheritable } from '../../secrets/variables.js';
import { jsonOf } from '../terminal/text.js';
import { type Hook, HookRefusal } from './notification.js';

const WEBHOOK_TIMEOUT_MS = 10_000;
const COMMAND_TIMEOUT_MS = 30_000;
const WITHHELD = /(^|_)(API_KEY|AUTH_TOKEN)$|^SOCIETY_(ROOM|NOTIFY_URL)$/;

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

/** It runs outside the sandbox: it is no agent, and `mail` and its like need privileges that a sandbox takes away. */
export function commandHook(command: string): Hook {
  const env = Object.fromEntries(inheritable(process.env).filter(([name]) => !WITHHELD.test(name)));
  return {
    name: 'exec',
    timeoutMs: COMMAND_TIMEOUT_MS,
    async send(notification, signal) {
      const input = `${jsonOf(notification)}\n`;
      const failure = failureOf(await runProcess(['/bin/sh', '-c', command], { env, input, signal }));
      signal.throwIfAborted();
      if (failure) throw new Error(failure);
    },
  };
}
