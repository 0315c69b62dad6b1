import { SocietyError } from '../../errors.js';
import { noDaemon } from '../connection.js';
import { findEndpoint } from '../home-files.js';
import { HOME_TOKEN_ID, issuePass, LINK_PASS_MS, PAGE_PASS_MS } from './passes.js';

/**
 * The address of a home's dashboard, at `page` if one is given, as in `/chains/ID`. Its pass is in the fragment, which
 * a browser sends to no server.
 */
export async function dashboardLink(home: string, page?: string): Promise<string> {
  const endpoint = await findEndpoint(home);
  if (!endpoint) throw noDaemon(home);
  const { url, token, run } = endpoint;
  if (!run) throw new SocietyError('upgrade_needed', 'The daemon is of an older version. Restart it, and ask again.');
  const now = Date.now();
  const claims = { expiresAt: now + LINK_PASS_MS, renewableUntil: now + PAGE_PASS_MS, tokenId: HOME_TOKEN_ID };
  const pass = issuePass({ token, run, port: Number(url.split(':').at(-1)) }, claims);
  return `${url}/#${new URLSearchParams({ pass, ...(page && { page }) })}`;
}
