/** Takes each delivery to its trigger's action, at most once, and logs what came of it. */
import { toWireError, type WireError } from '../../api/wire.js';
import { type ErrorCode, SocietyError } from '../../errors.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import type { SocietyClient } from '../../operations/client.js';
import { show } from '../../values/words.js';
import type { Log, LogLevel } from '../daemon-log.js';
import { shortId } from '../ids.js';
import { oneLine } from '../terminal/text.js';
import { act, type Effect, targetsOf } from './actions.js';
import { type Delivery, valueFor } from './events.js';
import type { Trigger } from './load.js';
import type { TriggerStore } from './store.js';

const LABEL_CHARS = 200;
const MESSAGE_CHARS = 1_000;
/** After these the action has surely not happened, so another try may choose its targets afresh. */
const REFUSALS: readonly ErrorCode[] = ['invalid_input', 'invalid_state', 'not_found', 'not_authorized', 'too_large'];

type Handled = Effect & { status: 'fired' | 'duplicate' | 'ignored' };
export type Outcome = Handled | { status: 'failed'; error: WireError };

const brief = (text: string, chars: number): string => oneLine(knownSecrets().mask(text), chars);
const keyOf = (trigger: string, delivery: string): string => `trigger:${trigger}:${delivery}`;
const ignored = (summary: string): Handled => ({ status: 'ignored', ids: [], summary });
const duplicate = (ids: string[]): Handled => ({
  status: 'duplicate',
  ids,
  summary: `already handled, by ${ids.map(shortId).join(', ')}`,
});

export class Dispatcher {
  /** For each delivery in progress, the end of the last copy that arrived. */
  readonly #inProgress = new Map<string, Promise<Outcome>>();

  constructor(
    private readonly client: SocietyClient,
    private readonly store: TriggerStore,
    private readonly log: Log,
  ) {}

  /** Never rejects. Copies of one delivery are handled one after another. */
  async deliver(trigger: Trigger, delivery: Delivery): Promise<Outcome> {
    const handling = Promise.resolve(this.#inProgress.get(delivery.id)).then(() => this.#logged(trigger, delivery));
    this.#inProgress.set(delivery.id, handling);
    const outcome = await handling;
    if (this.#inProgress.get(delivery.id) === handling) this.#inProgress.delete(delivery.id);
    return outcome;
  }

  /** For a delivery that cannot come again. */
  forget({ name }: Trigger, id: string): Promise<void> {
    return this.store.deliveries.set(keyOf(name, id), undefined);
  }

  async idle(): Promise<void> {
    await Promise.all(this.#inProgress.values());
  }

  report(level: LogLevel, status: string, trigger: string, text: string, fields?: object): void {
    const name = brief(trigger, LABEL_CHARS);
    const message = `trigger ${name}: ${brief(text, MESSAGE_CHARS)}`;
    this.log({ level, event: `trigger.${status}`, message, fields: { trigger: name, ...fields } });
  }

  async #logged(trigger: Trigger, delivery: Delivery): Promise<Outcome> {
    const label = brief(delivery.label, LABEL_CHARS);
    try {
      const outcome = await this.#handle(trigger, delivery);
      const { status, ids, summary, warnings = [] } = outcome;
      const text = `${label}: ${status === 'ignored' ? 'ignored, as ' : ''}${summary}`;
      this.report('info', status, trigger.name, text, { delivery: label, ids });
      for (const warning of warnings) this.report('warning', 'notice', trigger.name, warning);
      return outcome;
    } catch (thrown) {
      const { code, message } = toWireError(thrown);
      const error = { code, message: brief(message, MESSAGE_CHARS) };
      this.report('error', 'failed', trigger.name, `${label} failed: ${message}`, { delivery: label, error });
      return { status: 'failed', error };
    }
  }

  /** Otherwise an event that `when` turned down could be replayed under a type that it lets through. */
  async #requireUnaltered({ id, unsigned }: Delivery): Promise<void> {
    if (unsigned === undefined) return;
    const first = await this.store.unsigned.get(id);
    if (first === undefined) await this.store.unsigned.set(id, unsigned);
    else if (first !== unsigned)
      throw new SocietyError('not_authorized', 'The same body has already come as another type of event.');
  }

  async #handle({ name, source, when, action }: Trigger, delivery: Delivery): Promise<Handled> {
    const { deliveries } = this.store;
    const key = keyOf(name, delivery.id);
    const earlier = await deliveries.get(key);
    if (earlier?.isDone) return duplicate(earlier.targets);
    await this.#requireUnaltered(delivery);

    // Masked now, since an expression may cut a secret into parts that are no longer recognised.
    const event = knownSecrets().maskAll(delivery.event);
    if (source.is === 'webhook' && source.scheme === 'github' && event.type === 'ping') return ignored('it is a ping');
    const passes = when === undefined || valueFor(event, 'when', when);
    if (passes === false) return ignored('"when" is false');
    if (passes !== true) throw new SocietyError('invalid_input', `when: gave ${show(passes)}, not true or false.`);

    const targets = earlier?.targets ?? (await targetsOf(this.client, action, event));
    if (targets.length > 0) await deliveries.set(key, { targets, isDone: false });
    const effect = await act(this.client, action, { event, targets, key }).catch(async (error: unknown) => {
      if (error instanceof SocietyError && REFUSALS.includes(error.code)) await deliveries.set(key, undefined);
      throw error;
    });
    const hasActed = effect.ids.length > 0;
    await deliveries.set(key, hasActed ? { targets: effect.ids, isDone: true } : undefined);
    return effect.isRepeat ? duplicate(effect.ids) : { ...effect, status: hasActed ? 'fired' : 'ignored' };
  }
}
