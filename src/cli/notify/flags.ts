import { type Command, InvalidArgumentError, Option } from 'commander';
import { SocietyError } from '../../errors.js';
import { commaSeparated, shellCommand } from '../flags.js';
import { NOTIFICATION_KINDS, type NotificationKind } from './notification.js';

export interface NotifyFlags {
  notifyUrl?: string;
  notifyExec?: string;
  notifyOn?: NotificationKind[];
}

export interface NotifyPlan {
  url?: URL;
  command?: string;
  kinds: readonly NotificationKind[];
}

const KINDS = NOTIFICATION_KINDS.join(', ');

function kinds(value: string, earlier: NotificationKind[] = []): NotificationKind[] {
  return commaSeparated(value, earlier).map((word) => {
    const kind = NOTIFICATION_KINDS.find((known) => known === word);
    if (!kind) throw new InvalidArgumentError(`Give one of ${KINDS}.`);
    return kind;
  });
}

export function addNotifyFlags(command: Command): Command {
  return command
    .optionsGroup('Notification options:')
    .addOption(new Option('--notify-url <url>', 'POST each notification here as JSON').env('SOCIETY_NOTIFY_URL'))
    .option('--notify-exec <command>', 'run this shell command on each, with the JSON on stdin', shellCommand)
    .option('--notify-on <kind>', `one of ${KINDS}; repeatable (default: all)`, kinds);
}

/** Checked here and not by the flag's parser, because Commander quotes a refused value, and the URL is a secret. */
function webhookUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  const remedy = 'Give an http:// or https:// URL with no user name or password.';
  throw new SocietyError('invalid_input', `--notify-url or SOCIETY_NOTIFY_URL: ${remedy}`);
}

export function notifyPlanOf({ notifyUrl, notifyExec: command, notifyOn }: NotifyFlags): NotifyPlan | undefined {
  const url = notifyUrl === undefined ? undefined : webhookUrl(notifyUrl);
  if (url || command !== undefined) return { url, command, kinds: notifyOn ?? NOTIFICATION_KINDS };
  if (notifyOn === undefined) return undefined;
  throw new SocietyError(
    'invalid_input',
    '--notify-on applies to --notify-url or --notify-exec, and neither was given.',
  );
}
