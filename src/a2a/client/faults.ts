/** What goes wrong with a remote agent, in words that are safe to log and to sign. */
import { cut } from '../../agents/cutting.js';
import { SocietyError } from '../../errors.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';

const QUOTED_CHARS = 2_000;

/** A `transient` fault may be gone on the next try. `refused` is an A2A error, which shows that the agent is there. */
type Kind = 'transient' | 'refused' | 'unauthorized' | 'lasting';

export class AgentFault extends SocietyError {
  constructor(
    readonly kind: Kind,
    message: string,
  ) {
    super(kind === 'unauthorized' ? 'not_authorized' : 'unavailable', message);
  }
}

export const isFault = (error: unknown, kind: Kind): error is AgentFault =>
  error instanceof AgentFault && error.kind === kind;

/** For text that the agent chose. It becomes one line, with no control characters. */
export function quoted(text: string): string {
  return JSON.stringify(cut(knownSecrets().mask(text.trim()), QUOTED_CHARS)).replace(/\p{Cc}/gu, ' ');
}
