import { render } from 'preact';
import './ui/theme.css';
import { keepConnected } from './api/live.js';
import { takePassFromAddress } from './api/pass.js';
import { App } from './app.js';

takePassFromAddress();
keepConnected();
// A new link that is pasted into this tab changes only the fragment, which loads nothing.
addEventListener('hashchange', () => takePassFromAddress() && location.reload());
render(<App />, document.body);
