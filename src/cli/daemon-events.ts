/** What a daemon logs of its node's events. */
import type { SocietyEvent } from '../operations/events.js';
import type { LogEntry, LogLevel } from './daemon-log.js';
import { shortId } from './ids.js';
import { placeOf } from './terminal/approval-view.js';
import { oneLine } from './terminal/text.js';

/** A goal or a reason may run to many pages. */
const TEXT_CHARS = 300;

const brief = (text: string | undefined): string | undefined => text && oneLine(text, TEXT_CHARS);

export class EventEntries {
  /** This node's DID, once it is known. */
  self = '';
  /** The last message about each mission, whose events mostly leave its status as it was. */
  readonly #missionMessages = new Map<string, string>();

  entryOf(event: SocietyEvent): LogEntry {
    const { type, ...details } = event;
    const name = 'status' in event ? `${type}.${event.status}` : type;
    const entry = (level: LogLevel, message: string, shortened?: object): LogEntry => ({
      level,
      event: name,
      message,
      fields: { ...details, ...shortened },
    });

    switch (event.type) {
      case 'peer':
        return entry('info', `${event.name} (${event.did}) ${event.status}`);
      case 'room':
        if (event.status === 'rekeyed') return entry('info', `the room ${event.name} has a new secret`);
        return entry('debug', `${event.status} the room ${event.name}`);
      case 'chain': {
        const texts = { goal: brief(event.goal), reason: brief(event.reason) };
        const level = event.ended_at === undefined ? 'debug' : event.status === 'failed' ? 'warning' : 'info';
        return entry(level, `${shortId(event.chain_id)} ${event.status}: ${texts.reason ?? texts.goal}`, texts);
      }
      case 'step': {
        const isOwnProgress = event.assigned_to === this.self && event.status !== 'claimed';
        const message = `${shortId(event.chain_id)} ${event.step_id} ${event.status}`;
        return entry(isOwnProgress ? 'info' : 'debug', message, { reason: brief(event.reason) });
      }
      case 'question': {
        const question = brief(event.question);
        const asked = event.status === 'open' ? `: ${question}` : '';
        return entry('info', `${placeOf(event)}: ${shortId(event.id)} is ${event.status}${asked}`, { question });
      }
      case 'approval':
        return entry('info', `${placeOf(event)}: ${shortId(event.id)} to ${event.action} is ${event.status}`);
      case 'queued':
        return entry('info', `the response to ${shortId(event.id)} waits for its leader`);
      case 'mission': {
        const texts = { goal: brief(event.goal), reason: brief(event.reason) };
        const message = `${shortId(event.id)} ${event.status}${texts.reason ? `: ${texts.reason}` : ''}`;
        const hasChanged = this.#missionMessages.get(event.id) !== message;
        this.#missionMessages.set(event.id, message);
        return entry(!hasChanged ? 'debug' : event.status === 'failed' ? 'warning' : 'info', message, texts);
      }
      case 'leader':
        return entry(
          'info',
          `${shortId(event.id)} is now led by ${event.leader === this.self ? 'this node' : event.leader}`,
        );
      case 'card':
        return entry('debug', `card ${shortId(event.card_id)} ${event.change}`);
      case 'connection':
      case 'fork':
        return entry('warning', event.message);
      case 'notice':
        return { level: event.level === 'fatal' ? 'error' : event.level, event: type, message: event.message };
    }
  }
}
