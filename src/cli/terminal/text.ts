/** Sanitises text from the room, which could otherwise move the cursor, retitle the window or forge a line. */

/** Control characters but tab and newline, and the marks that reorder text. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

export function harmless(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNSAFE, escaped);
}

/** A whole document, such as a report, as lines to print. */
export function documentLines(text: string): string[] {
  return text.trim() === '' ? [] : harmless(text.trimEnd()).split('\n');
}

export function oneLine(text: string, maxChars = Infinity): string {
  const kept = text.length > maxChars ? `${text.slice(0, maxChars - 1).toWellFormed()}…` : text;
  return harmless(kept.trimEnd()).replace(/[\n\t]\s*/g, ' ');
}

/**
 * Escapes JSON so that it parses the same, but holds nothing that a terminal acts on or a reader takes as a line's end.
 */
export function jsonOf(value: unknown, replacer?: (key: string, value: unknown) => unknown): string {
  return JSON.stringify(value, replacer)
    .replace(UNSAFE, escaped)
    .replace(/[\u2028\u2029]/g, escaped);
}

export function elapsed(ms: number): string {
  const seconds = Math.max(0, ms) / 1000;
  if (seconds < 60) return `${Math.min(seconds, 59.9).toFixed(1)}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${Math.floor(seconds % 60)}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** In whole seconds, since a heartbeat tells it no more exactly. */
export function wroteAgo(epochMs: number): string {
  return `wrote ${elapsed(Date.now() - epochMs).replace(/\.\d/, '')} ago`;
}

/** Formats a time in the local zone, year first. */
export function timestamp(epochMs: number): string {
  return new Date(epochMs).toLocaleString('sv');
}

/** Converts the UTC times in a node's reason to local time. The node cannot know where its reasons will be read. */
export function withLocalTimes(text: string): string {
  return text.replace(/\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g, (iso) => {
    const epochMs = Date.parse(iso);
    return Number.isNaN(epochMs) ? iso : timestamp(epochMs);
  });
}

/** Rows of a two-column table, with the label on the first only. */
export function listed(label: string, values: string[]): string[][] {
  return values.map((value, at) => [at === 0 ? label : '', value]);
}

/** Prefixes each line with a bar, so that an agent's text cannot pass for part of the view around it. */
export function quoted(text: string): string[] {
  return harmless(text.trimEnd())
    .split('\n')
    .map((line) => `  │ ${line}`);
}
