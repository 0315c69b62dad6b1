/** Reading, comparing and measuring JSON values. Some answers are cached by identity, so a value must never change. */
import { VALUE_LIMITS } from '../protocol/limits.js';
import type { Meter } from './meter.js';

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type JsonObject = { [key: string]: Json };
export type Kind = 'null' | 'boolean' | 'number' | 'string' | 'array' | 'object';
export type Path = readonly (string | number)[];

/** Less work than this is cheaper to do again than to cache. */
const WORTH_CACHING = 128;
const COST_PER_KEY = 4;
const COST_PER_LIST = 3;
const HUGE_INDEX = 2 ** 30;
const SURROGATE = /[\ud800-\udfff]/;
const NEEDS_ENCODING = /[^ !#-[\]-~]/;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function kindOf(value: Json): Kind {
  if (typeof value !== 'object') return typeof value as Kind;
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : 'object';
}

export const fieldOf = (object: JsonObject, key: string): Json | undefined =>
  Object.hasOwn(object, key) ? object[key] : undefined;

export const mayBeIndex = (key: string): boolean => key.charCodeAt(0) >= 48 && key.charCodeAt(0) <= 57;

export function setField(object: JsonObject, key: string, value: Json): void {
  // For the key "1000", V8 would allocate a list that long. Once it has seen a huge index, it uses a hash table.
  if (mayBeIndex(key) && !Object.hasOwn(object, HUGE_INDEX)) {
    object[HUGE_INDEX] = null;
    delete object[HUGE_INDEX];
  }
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

const keyLists = new WeakMap<JsonObject, readonly string[]>();

export function keysOf(object: JsonObject, meter?: Meter): readonly string[] {
  let keys = keyLists.get(object);
  if (!keys) {
    keys = Object.keys(object);
    if (keys.length >= WORTH_CACHING) keyLists.set(object, keys);
  }
  meter?.spend(2 + keys.length * COST_PER_KEY);
  return keys;
}

export function sortedKeysOf(object: JsonObject, meter: Meter): string[] {
  const keys = keysOf(object, meter);
  const comparisonsEach = 32 - Math.clz32(keys.length);
  for (const key of keys) meter.spendOnText(comparisonsEach * (8 + key.length));
  return keys.toSorted();
}

/** In code points, as both CEL and JSON Schema count. */
export function lengthOf(text: string, meter: Meter): number {
  meter.spendOnText(text.length);
  if (!SURROGATE.test(text)) return text.length;
  meter.spendOnText(3 * text.length);
  let length = 0;
  for (let at = 0; at < text.length; length++) at += (text.codePointAt(at) as number) > 0xffff ? 2 : 1;
  return length;
}

export function areEqual(a: Json, b: Json | undefined, meter: Meter): boolean {
  meter.spend(1);
  if (typeof a === 'string' && typeof b === 'string' && a.length === b.length) meter.spendOnText(a.length);
  // Two references to one list are compared in full, because another member may hold two copies.
  if (typeof a !== 'object' || a === null) return a === b;
  if (Array.isArray(a)) {
    if (!Array.isArray(b) || a.length !== b.length) return false;
    meter.spend(COST_PER_LIST);
    return a.every((item, at) => areEqual(item, b[at], meter));
  }
  if (!isObject(b)) return false;
  const keys = keysOf(a, meter);
  if (keys.length !== keysOf(b, meter).length) return false;
  return keys.every((key) => areEqual(a[key] as Json, fieldOf(b, key), meter));
}

interface Size {
  readonly bytes: number;
  readonly depth: number;
}

const sizes = new WeakMap<object, Size>();

const textBytes = (text: string): number =>
  NEEDS_ENCODING.test(text) ? Buffer.byteLength(JSON.stringify(text)) : text.length + 2;

/** The bytes of a value's JSON text, or which limit it passes. It stops there, however often a part is repeated. */
export function sizeOf(value: Json, mostBytes: number = VALUE_LIMITS.bytes): number | 'large' | 'deep' {
  let bytes = 0;
  let uncachedWork = 0;

  function addText(text: string): void {
    bytes += text.length > mostBytes ? text.length : textBytes(text);
    uncachedWork += text.length >> 5;
  }

  /** Returns the part's depth. A cached part that is too deep here is walked again, to stop at the same place. */
  function add(part: Json, level: number): number {
    uncachedWork++;
    if (typeof part !== 'object' || part === null) {
      if (typeof part === 'string') addText(part);
      else bytes += String(part).length;
      return 0;
    }
    const known = sizes.get(part);
    if (known && level + known.depth <= VALUE_LIMITS.depth) {
      bytes += known.bytes;
      return known.depth;
    }
    if (level >= VALUE_LIMITS.depth) return Number.POSITIVE_INFINITY;

    const bytesBefore = bytes;
    const workBefore = uncachedWork;
    const keys = Array.isArray(part) ? undefined : keysOf(part);
    const count = (keys ?? (part as Json[])).length;
    let depth = 0;
    bytes += keys ? Math.max(2, 2 * count + 1) : Math.max(2, count + 1);
    for (let at = 0; at < count && bytes <= mostBytes; at++) {
      const key = keys?.[at];
      if (key !== undefined) addText(key);
      const child = key === undefined ? (part as Json[])[at] : (part as JsonObject)[key];
      depth = Math.max(depth, add(child as Json, level + 1));
      if (depth > VALUE_LIMITS.depth) return depth;
    }
    if (bytes <= mostBytes && uncachedWork - workBefore >= WORTH_CACHING) {
      sizes.set(part, { bytes: bytes - bytesBefore, depth: depth + 1 });
      uncachedWork = workBefore;
    }
    return depth + 1;
  }

  const depth = add(value, 0);
  if (bytes > mostBytes) return 'large';
  return depth > VALUE_LIMITS.depth ? 'deep' : bytes;
}

/** Also true of an object from another realm, such as a `vm` context. */
export function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}
