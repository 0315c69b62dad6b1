/** What the page says about its link, its pass and its connection. */
import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { useConnection } from '../api/connection.js';
import { forgetWantedPage, setLinkRefusal, useLinkRefusal, wantThisPage } from '../api/link.js';
import { useCurrentRoute } from '../state/address.js';

export function SignedOut({ why }: { why?: string }): VNode {
  const refusal = useLinkRefusal();
  const route = useCurrentRoute();
  useEffect(() => {
    if (route !== '/') wantThisPage();
  }, [route]);
  useEffect(() => {
    document.title = 'Signed out · society-node';
    return () => {
      forgetWantedPage();
      setLinkRefusal(undefined);
    };
  }, []);
  return (
    <main>
      <div class="empty">
        <h1>This page is signed out</h1>
        {(refusal ?? why) && (
          <p class="note bad" role="alert">
            {refusal ? `The link did not work. ${refusal}` : why}
          </p>
        )}
        <p>
          Run <code>society-node dashboard</code> where the daemon runs, and open the link that it prints in any tab.
          This page will then carry on.
        </p>
      </div>
    </main>
  );
}

export function ConnectionNotes(): VNode {
  const { status } = useConnection();
  const refusal = useLinkRefusal();
  return (
    <>
      {status === 'disconnected' && (
        <p class="note bad" role="alert">
          The daemon does not answer, so this page may be out of date. It carries on when the daemon is back. If the
          daemon had to take another port, run <code>society-node dashboard</code> for its new address.
        </p>
      )}
      {refusal && status !== 'connecting' && (
        <div class="note wait row" role="alert">
          <p>The link did not work. {refusal} You are still signed in from an earlier link.</p>
          <button type="button" onClick={() => setLinkRefusal(undefined)}>
            Dismiss
          </button>
        </div>
      )}
    </>
  );
}
