/** What a relay tells its operator. Strangers can cause entries, so only so many are written each minute. */
import type { PeerId } from '@libp2p/interface';
import { counted } from '../../../protocol/counted.js';
import { formatBytes } from '../../../protocol/limits.js';
import { didOfPeer } from './peer-id.js';

const SUMMARY_EVERY_MS = 60_000;
const ENTRIES_PER_SUMMARY = 300;
const PEERS_PER_SUMMARY = 5;

export interface RelayEntry {
  level: 'info' | 'warning';
  event: string;
  message: string;
  fields: object;
}

const nameOf = (peer: PeerId): string => didOfPeer(peer) ?? String(peer);

export class RelayLog {
  readonly #timer = setInterval(() => this.#summarise(), SUMMARY_EVERY_MS).unref();
  /** These are all since the last summary. */
  readonly #sentTo = new Map<string, number>();
  #entries = 0;
  #wasCapped = false;

  constructor(private readonly write: (entry: RelayEntry) => void) {}

  slot(change: 'granted' | 'released', peer: PeerId): void {
    const did = nameOf(peer);
    this.#add('info', `slot.${change}`, `${did} ${change === 'granted' ? 'took a' : 'gave up its'} slot.`, { did });
  }

  refused(peer: PeerId, why: 'no ticket' | 'a wrong ticket'): void {
    const did = nameOf(peer);
    this.#add('warning', 'slot.refused', `Refused a slot to ${did}, which showed ${why}.`, { did });
  }

  circuit(source: PeerId, destination: PeerId): void {
    const [from, to] = [nameOf(source), nameOf(destination)];
    this.#add('info', 'circuit.opened', `Connecting ${from} to ${to}.`, { from, to });
  }

  /** Returns what counts the bytes sent to a peer. */
  meter(peer: PeerId): (bytes: number) => void {
    const did = nameOf(peer);
    return (bytes) => this.#sentTo.set(did, (this.#sentTo.get(did) ?? 0) + bytes);
  }

  capped(): void {
    this.#wasCapped = true;
  }

  close(): void {
    clearInterval(this.#timer);
    this.#summarise();
  }

  #add(level: RelayEntry['level'], event: string, message: string, fields: object): void {
    if (++this.#entries <= ENTRIES_PER_SUMMARY) this.write({ level, event, message, fields });
  }

  #summarise(): void {
    const sent = [...this.#sentTo].sort(([, a], [, b]) => b - a);
    const most = sent.slice(0, PEERS_PER_SUMMARY);
    const bytes = sent.reduce((sum, [, one]) => sum + one, 0);
    const unlogged = Math.max(0, this.#entries - ENTRIES_PER_SUMMARY);
    const capped = this.#wasCapped;
    this.#sentTo.clear();
    this.#entries = 0;
    this.#wasCapped = false;
    if (bytes === 0 && unlogged === 0) return;
    const shares = most.map(([did, one]) => `${formatBytes(one)} to ${did}`).join(', ');
    const message = [
      `Sent ${formatBytes(bytes)} to ${counted(sent.length, 'peer')} in the last minute${shares && `: ${shares}`}.`,
      ...(capped ? ['Traffic was slowed to --max-rate.'] : []),
      ...(unlogged > 0 ? [`${counted(unlogged, 'more event')} went unlogged.`] : []),
    ].join(' ');
    const fields = { bytes, peers: sent.length, most: Object.fromEntries(most), capped, unlogged };
    this.write({ level: 'info', event: 'relay.usage', message, fields });
  }
}
