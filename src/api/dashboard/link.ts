import { noDaemon } from '../connection.js';
import { findEndpoint } from '../home-files.js';
import { HOME_TOKEN_ID, issuePass, LINK_PASS_MS, PAGE_PASS_MS } from './passes.js';

/** The address of a home's dashboard. Its pass is in the fragment, which a browser sends to no server. */
export async function dashboardLink(home: string): Promise<string> {
  const endpoint = await findEndpoint(home);
  if (!endpoint) throw noDaemon(home);
  const { url, token } = endpoint;
  const now = Date.now();
  const pass = { expiresAt: now + LINK_PASS_MS, renewableUntil: now + PAGE_PASS_MS, tokenId: HOME_TOKEN_ID };
  return `${url}/#pass=${issuePass({ token, port: Number(url.split(':').at(-1)) }, pass)}`;
}
