/** Signs in with a link, `#pass=PASS` or `#pass=PASS&page=ROUTE`, and opens the page that was meant. */
import { currentRoute, navigate } from '../state/address.js';
import { Changes, useWatched } from '../state/watch.js';
import { tradeForKey } from './pass.js';

const WANTED = 'society-wanted-page';
/** Time enough to print a link and open it. */
const WANTED_MS = 15 * 60_000;

const changes = new Changes();
let refusal: string | undefined;

/** Why the link that was opened in this tab did not work. */
export const useLinkRefusal = (): string | undefined => useWatched(changes, () => refusal);

export function setLinkRefusal(why: string | undefined): void {
  refusal = why;
  changes.announce();
}

/** Notes the page that a signed-out tab is on, since a terminal opens the link in another tab. */
export function wantThisPage(): void {
  localStorage.setItem(WANTED, `${Date.now() + WANTED_MS} ${currentRoute()}`);
}

export const forgetWantedPage = (): void => localStorage.removeItem(WANTED);

function wantedPage(): string | undefined {
  const [, until, route] = /^(\d+) (.*)$/.exec(localStorage.getItem(WANTED) ?? '') ?? [];
  return Number(until) > Date.now() ? route : undefined;
}

/**
 * Takes the link out of the address bar at once, if one is there, and resolves with whether it has signed the browser
 * in. `before` is the address that this tab had until the link was pasted.
 */
export async function followLink(before = ''): Promise<boolean> {
  if (!/^#pass\b/.test(location.hash)) return false;
  const link = new URLSearchParams(location.hash.slice(1));
  const route = link.get('page') ?? /#(\/.*)/.exec(before)?.[1] ?? wantedPage();
  navigate(route?.startsWith('/') ? route : '/', { replace: true });
  const failure = await tradeForKey(link.get('pass') ?? '').catch((error: Error) => error);
  setLinkRefusal(failure?.message);
  return !failure;
}
