/** What has been typed and not yet sent. It stays in this browser, and every tab sees the same. */
import { useMemo } from 'preact/hooks';
import { Changes, useWatched } from './watch.js';

const PREFIX = 'society-draft:';
const MAX_DRAFTS = 100;
/** Well under what a browser allows an origin. */
const MAX_CHARS = 1_000_000;
const MAX_AGE_MS = 7 * 24 * 60 * 60_000;

/** The drafts that storage would not take. They last until the page is reloaded. */
const unsaved = new Map<string, string>();
const changes = new Changes();
addEventListener('storage', changes.announce);

/** A record is the time of saving, a space, and the value as JSON. */
const savedAt = (record: string): number => Number.parseInt(record, 10) || 0;

/** Drops drafts that are too old, and the oldest of those that are too many. */
export function pruneDrafts(): void {
  const newestFirst = Object.entries<string>(localStorage)
    .filter(([name]) => name.startsWith(PREFIX))
    .sort(([, one], [, other]) => savedAt(other) - savedAt(one));
  let chars = 0;
  for (const [index, [name, record]] of newestFirst.entries()) {
    chars += record.length;
    if (index >= MAX_DRAFTS || chars > MAX_CHARS || savedAt(record) < Date.now() - MAX_AGE_MS)
      localStorage.removeItem(name);
  }
}

function store(name: string, record: string): boolean {
  if (record.length > MAX_CHARS) return false;
  try {
    localStorage.setItem(name, record);
  } catch {
    return false;
  }
  pruneDrafts();
  return true;
}

function keep(name: string, json: string | undefined): void {
  unsaved.delete(name);
  const record = `${Date.now()} ${json}`;
  if (json === undefined || !store(name, record)) {
    localStorage.removeItem(name);
    if (json !== undefined) unsaved.set(name, record);
  }
  changes.announce();
}

const kindOf = (value: unknown): string => (Array.isArray(value) ? 'array' : typeof value);

/** Another version of the page may have saved it, so a value of another kind is ignored and missing fields are filled. */
function restore<Value>(record: string, initial: Value): Value {
  try {
    const value = JSON.parse(record.slice(record.indexOf(' ')));
    if (initial === undefined || initial === null) return value;
    if (kindOf(value) !== kindOf(initial)) return initial;
    return kindOf(initial) === 'object' ? { ...initial, ...value } : value;
  } catch {
    return initial;
  }
}

/**
 * State that survives leaving the page and reloading it. `key` names the form and what it is about, as in `deny:ID`.
 * The value must be plain JSON. Call `clear` once it has been sent.
 */
export function useDraft<Value>(key: string, initial: Value): [Value, (value: Value) => void, clear: () => void] {
  const name = PREFIX + key;
  const record = useWatched(changes, () => unsaved.get(name) ?? localStorage.getItem(name));
  const blank = JSON.stringify(initial);
  const value = useMemo(() => (record === null ? initial : restore(record, initial)), [record, blank]);
  const set = (next: Value): void => {
    const json = JSON.stringify(next);
    keep(name, json === blank ? undefined : json);
  };
  return [value, set, () => keep(name, undefined)];
}
