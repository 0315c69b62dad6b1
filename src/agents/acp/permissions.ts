/** Decides what an agent may do unasked: read, edit and run within its folders. A person decides the rest. */
import { lstatSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import type {
  RequestPermissionRequest,
  RequestPermissionResponse,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk/unstable';
import { isFields } from '../../input/data.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import { isWithin } from '../commands/hidden-paths.js';
import { cut } from '../cutting.js';

export interface Scope {
  readonly cwd: string;
  readonly writable: readonly string[];
  readonly readable: readonly string[];
  readonly mayRun: boolean;
}

export const ALLOW = 'allow';
export const PERMISSION_CHOICES = [ALLOW, 'deny'];

/** A question with these choices asks for permission, so only those who may approve are to answer it. */
export const isPermission = ({ choices = [] }: { choices?: readonly string[] }): boolean =>
  PERMISSION_CHOICES.every((choice) => choices.some((offered) => offered.toLowerCase() === choice));

const PATH_FIELD = /^(cwd|director(y|ies)|source|destination|.*(path|dir)s?)$/i;
/** With these, Claude Code and Codex ask to run a command outside their own sandboxes. */
const ESCALATIONS = ['dangerouslyDisableSandbox', 'additionalPermissions', 'url'];
const TITLE_CHARS = 600;

const inputOf = ({ rawInput }: ToolCallUpdate): Record<string, unknown> => (isFields(rawInput) ? rawInput : {});

function pathsOf(call: ToolCallUpdate): string[] {
  const named = [
    ...(call.locations ?? []).map(({ path }) => path),
    ...(call.content ?? []).flatMap((item) => (item.type === 'diff' ? item.path : [])),
    ...Object.entries(inputOf(call)).flatMap(([field, value]) => (PATH_FIELD.test(field) ? value : [])),
  ];
  return [...new Set(named.filter((path): path is string => typeof path === 'string' && path !== ''))];
}

/** Where the system would take a path that need not exist yet. Throws for a link that leads nowhere. */
function followed(path: string): string {
  let at: string = sep;
  for (const name of path.split(sep)) {
    at = name === '..' ? dirname(at) : join(at, name);
    if (lstatSync(at, { throwIfNoEntry: false })?.isSymbolicLink()) at = realpathSync.native(at);
  }
  return at;
}

function isInside(folders: readonly string[], path: string, cwd: string): boolean {
  // The agent may expand these, to a place that cannot be told from here.
  if (/^(~|\$|\w+:\/\/)/.test(path)) return false;
  try {
    // Some programs remove `..` before they follow links, and others after.
    const readings = [resolve(cwd, path), isAbsolute(path) ? path : `${cwd}${sep}${path}`].map(followed);
    return readings.every((reading) => folders.some((folder) => isWithin(followed(folder), reading)));
  } catch {
    return false;
  }
}

/** A command that names no path runs in the working folder. An edit that names none could be anywhere. */
export function isInScope(call: ToolCallUpdate, { cwd, writable, readable, mayRun }: Scope): boolean {
  const paths = pathsOf(call);
  const within = (folders: readonly string[]): boolean => paths.every((path) => isInside(folders, path, cwd));
  switch (call.kind) {
    case 'think':
      return true;
    case 'read':
    case 'search':
      return paths.length > 0 && within([...writable, ...readable]);
    case 'edit':
    case 'delete':
    case 'move':
      return paths.length > 0 && within(writable);
    case 'execute':
      return mayRun && !ESCALATIONS.some((field) => inputOf(call)[field]) && within([...writable, ...readable]);
    default:
      return false;
  }
}

/** The title is the agent's own wording, so the paths and the input that it would act on are shown whole. */
export function questionAbout(call: ToolCallUpdate, agent: string): string {
  const secrets = knownSecrets();
  const title = cut(secrets.mask(call.title ?? 'a tool with no name'), TITLE_CHARS);
  const [paths, input] = [pathsOf(call), inputOf(call)];
  const isEdit = call.kind === 'edit' && paths.length > 0;
  return [
    `${agent} asks for permission (${call.kind ?? 'other'}): ${title}`,
    ...(paths.length > 0 ? [`Paths: ${secrets.mask(paths.join(', '))}`] : []),
    ...(isEdit || Object.keys(input).length === 0 ? [] : [`Input: ${secrets.mask(JSON.stringify(input))}`]),
  ].join('\n');
}

/** An "always" option is never chosen, since the agent would save it in the operator's settings. */
export const optionTo = (verb: 'allow' | 'reject', { options }: RequestPermissionRequest): string | undefined =>
  options.find(({ kind }) => kind === `${verb}_once`)?.optionId;

export const responseWith = (optionId: string | undefined): RequestPermissionResponse => ({
  outcome: optionId === undefined ? { outcome: 'cancelled' } : { outcome: 'selected', optionId },
});
