import { noDaemon } from '../connect.js';
import { findEndpoint } from '../home-files.js';
import { issuePass, LINK_PASS_MS } from './passes.js';

/** The address of a home's dashboard. Its pass is in the fragment, which a browser sends to no server. */
export async function dashboardLink(home: string): Promise<string> {
  const endpoint = await findEndpoint(home);
  if (!endpoint) throw noDaemon(home);
  return `${endpoint.url}/#pass=${issuePass(endpoint.token, Date.now() + LINK_PASS_MS)}`;
}
