/** What is known of a remote task, from its updates and snapshots. Whatever is new in them becomes live output. */
import type { Artifact, Part, TaskStatus } from '@a2a-js/sdk';
import { LIMITS } from '../../protocol/limits.js';
import { valuesIn } from '../json-values.js';
import { textOf } from '../parts.js';
import { isEnded, isInterrupted } from '../states.js';
import { AgentFault } from './faults.js';
import { tooLarge } from './origins.js';
import type { Update } from './transport.js';

/** So that the limit on bytes also bounds the number of parts, and of the values in data. */
const MIN_VALUE_BYTES = 64;

/** All that is kept of an artifact, since nothing else counts toward the limit. */
export type KeptArtifact = Pick<Artifact, 'name' | 'parts'>;

interface Held {
  artifact: KeptArtifact;
  text: string;
  bytes: number;
}

function bytesOf({ content, filename, mediaType }: Part): number {
  const json = content?.$case === 'data' ? JSON.stringify(content.value) : undefined;
  const size = (json ?? content?.value)?.length ?? 0;
  return Math.max(MIN_VALUE_BYTES * valuesIn(json ?? ''), size + filename.length + mediaType.length);
}

const identityOf = ({ state, message, timestamp }: TaskStatus): string =>
  JSON.stringify([state, message?.messageId || timestamp, textOf(message?.parts ?? [])]);

export class TaskProgress {
  id = '';
  contextId = '';
  status: TaskStatus | undefined;
  readonly #held = new Map<string, Held>();
  #bytes = 0;
  /** A snapshot may go on showing a question for a while after it has been answered. */
  #answered: string | undefined;
  #isMidLine = false;

  constructor(private readonly log: (text: string) => void) {}

  get artifacts(): KeptArtifact[] {
    return [...this.#held.values()].map(({ artifact }) => artifact);
  }

  get showsAnsweredQuestion(): boolean {
    return this.status !== undefined && identityOf(this.status) === this.#answered;
  }

  /** Nothing more will happen unless the client acts. */
  get isSettled(): boolean {
    return isEnded(this.status?.state) || (isInterrupted(this.status?.state) && !this.showsAnsweredQuestion);
  }

  noteAnswered(): void {
    this.#answered = this.status && identityOf(this.status);
  }

  take(update: Update): void {
    if (update.$case === 'message') {
      this.#showLine(textOf(update.value.parts));
      return;
    }
    const id = update.$case === 'task' ? update.value.id : update.value.taskId;
    this.id ||= id;
    if (id !== this.id) return;
    this.contextId ||= update.value.contextId;
    if (update.$case === 'artifactUpdate') {
      const { artifact, append } = update.value;
      if (artifact) this.#takeArtifact(artifact.artifactId, artifact, append);
      return;
    }
    const { status } = update.value;
    if (update.$case === 'task')
      for (const [at, one] of update.value.artifacts.entries()) this.#takeArtifact(one.artifactId || `${at}`, one);
    // Unlike a snapshot, an event that asks is always a new question.
    else if (isInterrupted(status?.state)) this.#answered = undefined;
    if (!status) return;
    if (!this.status || identityOf(status) !== identityOf(this.status))
      this.#showLine(textOf(status.message?.parts ?? []));
    this.status = status;
  }

  #takeArtifact(id: string, artifact: Artifact, append = false): void {
    const before = this.#held.get(id);
    const text = textOf(artifact.parts, '');
    const bytes = artifact.parts.reduce((sum, part) => sum + bytesOf(part), id.length + artifact.name.length);
    if (before && append) {
      for (const part of artifact.parts) before.artifact.parts.push(part);
      before.text += text;
      before.bytes += bytes;
      this.#bytes += bytes;
      this.#show(text);
    } else {
      this.#held.set(id, { artifact: { name: artifact.name, parts: artifact.parts }, text, bytes });
      this.#bytes += bytes - (before?.bytes ?? 0);
      if (before && text.startsWith(before.text)) this.#show(text.slice(before.text.length));
      else this.#show(text, true);
    }
    for (const part of artifact.parts) part.metadata = undefined;
    if (this.#bytes > LIMITS.contentBytes) throw tooLarge("The A2A agent's result", LIMITS.contentBytes);
    if (this.#held.size > LIMITS.artifactsPerResult)
      throw new AgentFault('lasting', `The A2A agent gave more than ${LIMITS.artifactsPerResult} artifacts.`);
  }

  #showLine(text: string): void {
    if (text.trim() !== '') this.#show(`${text.trimEnd()}\n`, true);
  }

  #show(text: string, startsLine = false): void {
    if (text === '') return;
    this.log(startsLine && this.#isMidLine ? `\n${text}` : text);
    this.#isMidLine = !text.endsWith('\n');
  }
}
