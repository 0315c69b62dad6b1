/** Follows the updates of one prompt: writes them to the log, and keeps the answer and what was used. */
import type { ContentChunk, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk/unstable';
import { isFields } from '../../input/data.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import { LIMITS } from '../../protocol/limits.js';

const HEADLINE_CHARS = 200;
/** A thought's first line is held back until it ends or is this long, so that a secret in it is masked whole. */
const THOUGHT_CHARS_HELD = 10_000;

function headlineOf(text: string): string {
  const [first = ''] = knownSecrets().mask(text).trim().split('\n', 1);
  return first.length > HEADLINE_CHARS ? `${first.slice(0, HEADLINE_CHARS).toWellFormed()}…` : first;
}

function objectOf({ kind, rawInput, locations }: ToolCallUpdate): string | undefined {
  if (kind !== 'execute') return locations?.[0]?.path;
  return isFields(rawInput) && typeof rawInput.command === 'string' ? rawInput.command : undefined;
}

/** A title of one word is only the tool's name, so what it works on is added. */
function titleOf(call: ToolCallUpdate): string {
  const [{ title }, object] = [call, objectOf(call)];
  return object && title !== object && !title?.includes(' ') ? `${title ?? ''} ${object}` : (title ?? 'a tool');
}

interface OpenCall {
  call: ToolCallUpdate;
  loggedTitle?: string;
}

export class Turn {
  /** In US dollars, for the whole conversation so far. */
  totalCost: number | undefined;
  /** The size of the largest request, which is the least that the turn can have used. */
  largestRequest: number | undefined;
  /** The sizes of all requests, added up. Most agents report a request more than once. */
  sumOfRequests = 0;
  hasOverflowed = false;
  #answer = '';
  #messageId: ContentChunk['messageId'];
  #isAnswerStale = false;
  /** The start of the current thought, or null once its headline is logged. */
  #thought: string | null = '';
  #isMidLine = false;
  readonly #calls = new Map<string, OpenCall>();

  constructor(private readonly log: (text: string) => void) {}

  /** The last that the agent said. What it said before a tool call was commentary, unless nothing came after. */
  get answer(): string {
    return this.#answer;
  }

  take(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        this.#say(update);
        break;
      case 'agent_thought_chunk':
        if (update.content.type === 'text') this.#think(update.content.text);
        break;
      case 'tool_call':
        this.#isAnswerStale = true;
        this.#useTool(update);
        break;
      case 'tool_call_update':
        this.#useTool(update);
        break;
      case 'notice':
        this.note(update.severity, [update.title, update.description].filter(Boolean).join(': '));
        break;
      case 'usage_update':
        this.sumOfRequests += update.used;
        if (update.used > 0) this.largestRequest = Math.max(this.largestRequest ?? 0, update.used);
        if (update.cost?.currency === 'USD' && update.cost.amount >= 0) this.totalCost = update.cost.amount;
        break;
    }
  }

  /** An update or a request for permission need only hold what has changed since the call began. */
  completed(update: ToolCallUpdate): ToolCallUpdate {
    // opencode asks about a folder with the kind `other`, whichever tool is to use it.
    const isGiven = (field: string, value: unknown): boolean =>
      value !== null && value !== undefined && !(field === 'kind' && value === 'other');
    const given = Object.entries(update).filter(([field, value]) => isGiven(field, value));
    return { ...this.#calls.get(update.toolCallId)?.call, ...Object.fromEntries(given), toolCallId: update.toolCallId };
  }

  /** Logs one line of its own. */
  note(label: string, text: string): void {
    this.endLine();
    this.log(`[${label}] ${headlineOf(text)}\n`);
  }

  endLine(): void {
    this.#endThought();
    if (this.#isMidLine) this.log('\n');
    this.#isMidLine = false;
  }

  #say({ content, messageId, _meta }: ContentChunk): void {
    if (content.type !== 'text' || content.text === '') return;
    const { text } = content;
    // Gemini CLI says so when it starts a broken answer again.
    if (_meta?.retry === true) {
      this.#answer = '';
      this.note('warning', text);
      return;
    }
    const isNewMessage = this.#answer !== '' && messageId !== this.#messageId;
    if (isNewMessage) this.endLine();
    this.#endThought();
    this.log(text);
    this.#isMidLine = !text.endsWith('\n');
    this.#messageId = messageId;

    if (this.#isAnswerStale && text.trim() === '') return;
    const before = this.#isAnswerStale ? '' : this.#answer + (isNewMessage ? '\n\n' : '');
    this.#isAnswerStale = false;
    this.hasOverflowed ||= before.length + text.length > LIMITS.contentBytes;
    this.#answer = this.hasOverflowed ? '' : before + text;
  }

  #think(text: string): void {
    if (this.#thought === null) return;
    this.#thought = (this.#thought + text).trimStart();
    if (!this.#thought.includes('\n') && this.#thought.length < THOUGHT_CHARS_HELD) return;
    this.#endThought();
    this.#thought = null;
  }

  #endThought(): void {
    const thought = this.#thought;
    this.#thought = '';
    if (thought) this.note('thinking', thought.replace(/^\*\*(.*)\*\*/, '$1'));
  }

  #useTool(update: ToolCallUpdate): void {
    const call = this.completed(update);
    const { toolCallId, status = 'pending', kind } = call;
    const title = titleOf(call);
    let { loggedTitle } = this.#calls.get(toolCallId) ?? {};
    // Agents announce a call before its input is known, under a title that says little.
    const isTelling = kind === 'execute' ? title.includes(' ') : objectOf(call) !== undefined;
    if (loggedTitle === undefined && (isTelling || status !== 'pending')) {
      loggedTitle = title;
      this.note(kind ?? 'other', title);
    }
    if (status === 'failed') {
      const cause = call.content?.flatMap((item) =>
        item.type === 'content' && item.content.type === 'text' ? item.content.text.replace(/^```.*\n/, '') : [],
      );
      this.note('failed', [loggedTitle, ...(cause ?? []).slice(-1)].join(': '));
    }
    if (status === 'completed' || status === 'failed') this.#calls.delete(toolCallId);
    else this.#calls.set(toolCallId, { call, loggedTitle });
  }
}
