/** A daemon's log on stderr: one line for each entry, for people or for a log collector. */
import { withHome } from '../api/command-line.js';
import { SocietyError } from '../errors.js';
import { withoutInvites } from '../protocol/invite-text.js';
import { tell } from './terminal/streams.js';
import { jsonOf, timestamp } from './terminal/text.js';

export const LOG_FORMATS = ['text', 'json'] as const;
export const LOG_LEVELS = ['debug', 'info', 'warning', 'error'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export interface LogFlags {
  logFormat?: (typeof LOG_FORMATS)[number];
  logLevel?: LogLevel;
}

export interface LogEntry {
  level: LogLevel;
  /** Stable, for programs to match on, which the message is not. */
  event: string;
  message: string;
  fields?: object;
}

export type Log = (entry: LogEntry) => void;

/** An error that is already in the log, and now only decides the exit code. */
export class LoggedError extends SocietyError {}

function writeText({ level, message }: LogEntry): void {
  tell(`${timestamp(Date.now())} ${level === 'warning' || level === 'error' ? `${level}: ` : ''}${message}`);
}

function writeJson({ level, event, message, fields }: LogEntry): void {
  const entry = { time: new Date().toISOString(), level, event, message, ...fields };
  const line = jsonOf(entry, (_key, value) => (typeof value === 'string' ? withoutInvites(value) : value));
  process.stderr.write(`${line}\n`);
}

export function createLog({ logFormat = 'text', logLevel = 'info' }: LogFlags, home?: string): Log {
  const write = logFormat === 'json' ? writeJson : writeText;
  const least = LOG_LEVELS.indexOf(logLevel);
  return (entry) => {
    // A chain's entry quotes its goal, which must stay as it was written.
    if (LOG_LEVELS.indexOf(entry.level) >= least)
      write(home && !entry.event.startsWith('chain') ? { ...entry, message: withHome(entry.message, home) } : entry);
  };
}
