import { render } from 'preact';
import './ui/theme.css';
import { followLink } from './api/link.js';
import { keepConnected, reconnect } from './api/shared-stream.js';
import { App } from './app.js';
import { pruneDrafts } from './state/draft.js';

pruneDrafts();
void followLink().then((hasSignedIn) => {
  keepConnected();
  if (hasSignedIn) reconnect();
  render(<App />, document.body);
});

async function followPastedLink({ oldURL }: HashChangeEvent): Promise<void> {
  if (await followLink(oldURL)) reconnect();
}
// Pasting a link changes only the fragment, which loads nothing. Capturing takes it out before the router sees it.
addEventListener('hashchange', followPastedLink, { capture: true });
