/**
 * One stream of events for all tabs, since a browser allows six connections to a daemon in all. The tab that holds the
 * lock reads it, and passes on each event and how the connection stands.
 */
import { ApiError, stream } from './client.js';
import { type Connection, currentConnection, setConnection } from './connection.js';
import { dispatch, type EventMessage, lastHello } from './live.js';
import { freshPass } from './pass.js';

const NAME = 'society-events';
const RETRY_MS = 1_000;
/** A tab that the browser has frozen keeps the lock, and answers nothing. */
const ANSWER_MS = 1_500;

type News = { connection?: Connection; event?: EventMessage; isHidden: boolean };
type Message = News | 'ask';

const channel = new BroadcastChannel(NAME);
/** Ends this tab's reading, or its wait for the lock. */
let turn = new AbortController();
let isReader = false;
let unanswered: ReturnType<typeof setTimeout> | undefined;

function show({ connection, event }: Omit<News, 'isHidden'>): void {
  clearTimeout(unanswered);
  const wasLive = currentConnection().status === 'live';
  if (connection) setConnection(connection);
  // The answer to a tab that has just asked reaches every tab, and those that were live have missed nothing.
  if (event && !(connection && wasLive)) dispatch(event);
}

const tell = (news: Omit<News, 'isHidden'>): void => channel.postMessage({ ...news, isHidden: document.hidden });

function publish(news: Omit<News, 'isHidden'>): void {
  show(news);
  tell(news);
}

/** Resolves, when the stream has ended, with how the connection then stands. */
async function readOnce(signal: AbortSignal): Promise<Connection> {
  try {
    const pass = await freshPass(signal);
    if (!pass) return { status: 'signed_out' };
    const hear = (event: EventMessage): void => {
      if (event.type === 'hello') publish({ connection: { status: 'live', pass } });
      publish({ event });
    };
    await stream('events', hear, signal, pass);
  } catch (error) {
    if (error instanceof ApiError && error.code === 'signed_out') return { status: 'signed_out', why: error.message };
  }
  return { status: 'disconnected' };
}

async function read(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const connection = await readOnce(signal);
    if (signal.aborted) return;
    publish({ connection });
    if (connection.status === 'signed_out') return;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function requestLock({ steal }: { steal: boolean }): void {
  turn.abort();
  turn = new AbortController();
  isReader = false;
  const { signal } = turn;
  const hold = (): Promise<unknown> | undefined => {
    if (signal.aborted) return undefined;
    isReader = true;
    clearTimeout(unanswered);
    // A signed-out tab keeps the lock too, or each of the others would try in its turn.
    void read(signal);
    return new Promise((resolve) => signal.addEventListener('abort', resolve));
  };
  // The request fails when another tab takes the lock away.
  navigator.locks
    .request(NAME, steal ? { steal } : { signal }, hold)
    .catch(() => signal.aborted || requestLock({ steal: false }));
}

/** Makes this tab the reader, and connects anew. */
export const reconnect = (): void => requestLock({ steal: true });

function checkOnReader(): void {
  if (isReader) return;
  clearTimeout(unanswered);
  unanswered = setTimeout(reconnect, ANSWER_MS);
  channel.postMessage('ask');
}

function receive({ data }: MessageEvent<Message>): void {
  const connection = currentConnection();
  if (data === 'ask') {
    const event = connection.status === 'live' ? lastHello() : undefined;
    if (isReader && connection.status !== 'connecting') tell({ connection, event });
    return;
  }
  if (isReader) return;
  const status = data.connection?.status;
  // A page that has just loaded tries for itself, so that reloading is a way to try again.
  if (connection.status === 'connecting' && status && status !== 'live') reconnect();
  else if (status || connection.status !== 'connecting') show(data);
  // A hidden tab's timers may fire only once a minute, which is too seldom for retries that somebody watches.
  if (status === 'disconnected' && data.isHidden && !document.hidden) reconnect();
}

export function keepConnected(): void {
  channel.addEventListener('message', receive);
  document.addEventListener('visibilitychange', () => document.hidden || checkOnReader());
  requestLock({ steal: false });
  checkOnReader();
}
