/** The route and its query, as in `#/chains/ID?step=STEP`. Both are in the fragment, which a browser sends to no server. */
import { Changes, useWatched } from './watch.js';

/** An empty or unset value takes the parameter out. */
export type Params = Record<string, string | undefined>;

export interface Move {
  /** Adds no entry for Back to return to. For what changes with each key that is typed. */
  replace?: boolean;
}

const changes = new Changes();
addEventListener('hashchange', changes.announce);

/** The path with its query. */
export const currentRoute = (): string => `/${location.hash.replace(/^#?\/?/, '')}`;
const currentPath = (): string => currentRoute().replace(/\?.*/, '');
const currentParams = (): URLSearchParams => new URLSearchParams(currentRoute().slice(currentPath().length));

export function navigate(route: string, { replace }: Move = {}): void {
  const path = currentPath();
  if (route === currentRoute()) return;
  history[replace ? 'replaceState' : 'pushState'](null, '', `/#${route}`);
  if (!replace && path !== currentPath()) scrollTo(0, 0);
  changes.announce();
}

/** A route for a `Link`, with the values escaped. */
export function withParams(path: string, params: Params): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Changes several parameters in one move, and keeps the others. */
export function setParams(params: Params, move?: Move): void {
  navigate(withParams(currentPath(), { ...Object.fromEntries(currentParams()), ...params }), move);
}

/** One parameter of the address, which is left out while it has its fallback. */
export function useParam(name: string, fallback = ''): [string, (value: string, move?: Move) => void] {
  const value = useWatched(changes, () => currentParams().get(name) || fallback);
  return [value, (next, move) => setParams({ [name]: next === fallback ? undefined : next }, move)];
}

/** A parameter that counts from 1, such as a page or a cycle. Anything else counts as unset. */
export const ordinalIn = (param: string): number | undefined =>
  /^[1-9]\d{0,8}$/.test(param) ? Number(param) : undefined;

export const useCurrentRoute = (): string => useWatched(changes, currentRoute);

/** The router's source of the path. Its own for fragments would put a query before the `#`. */
export function usePath(): [string, typeof navigate] {
  return [useWatched(changes, currentPath), navigate];
}
usePath.hrefs = (route: string): string => `#${route}`;
