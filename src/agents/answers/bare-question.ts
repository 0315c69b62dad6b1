/**
 * Tells an answer in English that does nothing but ask the user something from work that is or ends in a question. Work
 * that is taken for a question would hold up its chain, so any sentence that may be work decides for the work.
 */
import type { HeldStep } from '../../operations/shapes.js';
import { inputTexts } from './quotation.js';

const MAX_CHARS = 1_500;
const MAX_OPTION_CHARS = 200;

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join('|'), 'i');

const LIST_MARK = /^(?:[-*•]|\(?\d{1,2}[.)]|\(?[a-z][.)])\s+/i;
const DOCUMENT = /^(?:#{1,6} |```|~~~|[QA]:|\|)/m;
const INTERROGATIVE =
  /\b(?:which|what|where|when|who|whose|how|why|should|shall|do|does|did|is|are|can|could|would|will|may|or)\b/i;

/** It leaves a decision to the reader, or wants a fact from them. */
const TO_THE_USER = anyOf(
  String.raw`\b(?:should|shall|may|can|do) (?:I|we)\b`,
  String.raw`\b(?:do|did|would) you (?:want|prefer|like|rather|mean|need|have|use|expect)\b`,
  String.raw`\b(?:can|could|would) you (?:please )?(?:clarify|confirm|provide|specify|share|tell|give|send|point|paste|let)\b`,
  String.raw`\bwhat(?:'s| is| are) your\b`,
  String.raw`^(?:which|what|where|how)\b.*\b(?:should|to use)\b`,
  String.raw`^which \S+(?: \S+)?\?$`,
  String.raw`^should\b.* or `,
  String.raw`^(?:.*: )?(?:[^\s,]+,? ){1,4}or(?: \S+){1,3}\?$`,
);

const COURTESY = anyOf(
  String.raw`\b(?:anything|something|what) else\b`,
  String.raw`\b(?:also|as well|further|too\?|next\?)`,
  String.raw`\b(?:any|more|other) (?:questions|changes|feedback|thoughts)\b`,
  String.raw`\b(?:does|did|is|was) (?:this|that|it) (?:help|work|look|sound|make sense|ok|okay|good|right|clear|what)`,
  String.raw`\bhow (?:can|may) I help\b|\bwhat do you think\b|\bor not to be\b`,
);

/** What goes with a question and is no work: why it is asked, and a request to reply. */
const FRAMING = anyOf(
  String.raw`^(?:before I|to (?:proceed|continue|go on)|in order to (?:proceed|continue))\b`,
  String.raw`^I(?:'ll| will|'d| would)? (?:still |first |just )?(?:need|have) (?:to (?:know|ask|check|confirm|clarify)|(?:a|an|one|two|some|more|your|a few|a bit more) (?:\w+ )?(?:questions?|information|details?|clarification|decision|input|context|things?))\b`,
  String.raw`^I(?:'m| am) (?:not sure|unsure|not certain)\b|^I (?:can't|cannot|don't|do not) (?:tell|know|proceed|continue)\b`,
  String.raw`^I (?:can|could) .*\b(?:or|either)\b`,
  String.raw`^it(?:'s| is) (?:unclear|not clear)\b`,
  String.raw`^the (?:task|step|spec\w*|description|goal|request) (?:does not|doesn't) (?:say|specify|mention|name)\b`,
  String.raw`^(?:(?:a|one|two|quick|clarifying) )+questions?\b[^.?]{0,40}[.:]$`,
  String.raw`^(?:please )?(?:let me know|advise|confirm|clarify)\b|^once (?:I know|you)\b`,
);

/** A task whose result may well be a question. */
const WRITES_TEXT = anyOf(
  String.raw`question|\bask|quiz|\bfaq|q&a|trivia|riddle|joke|interview|survey|\bpoll|\bexam\b|flashcard|icebreaker`,
  'pregunta|pergunta|frage|domanda',
  String.raw`headline|\btitle|subject|slogan|tagline|caption|\btweet|\bprompt|\btopic|\bquer(?:y|ies)|\bcopy\b|\blabel`,
  String.raw`translat|rephras|paraphras|reword|rewrit|proofread|transcri|grammar|spelling|\bquote|\bextract`,
  String.raw`dialog|\bchat|conversation|\breply|\brespond|\bmessage|\be-?mail|\bsentence|\bline\b|\bpoem|haiku|lyric|role.?play`,
);

/** "Ask if anything is unclear" invites a question, and does not order one as the work. */
const LEAVE_TO_ASK =
  /\b(?:if|when|unless)\b[^.\n]{0,80}\bask\b[^.\n]{0,40}|(?<!\bto )\bask (?:me|us|the user|(?:\w+ ){0,3}(?:if|when|before|first))\b/gi;

function sentencesOf(text: string): { text: string; isListed: boolean }[] {
  return text.split(/\s*\n\s*/).flatMap((line) => {
    const isListed = LIST_MARK.test(line);
    const sentences = line.replace(LIST_MARK, '').split(/(?<=[.?!])(?<!\b(?:e\.g|i\.e|vs)\.)\s+/);
    return sentences.map((sentence) => ({ text: sentence, isListed }));
  });
}

function mayBeTheWork(text: string, step: HeldStep): boolean {
  const { step_id, description, goal, part_of = [], item, params, stage, previous } = step;
  const task = [step_id.replaceAll('_', ' '), description, goal, ...part_of].join('\n');
  const given = [task, JSON.stringify([item, params]), previous?.memo ?? '', ...inputTexts(step)];
  return (
    stage !== undefined || WRITES_TEXT.test(task.replace(LEAVE_TO_ASK, '')) || given.some((one) => one.includes(text))
  );
}

export function isBareQuestion(answer: string, step: HeldStep): boolean {
  if (answer.length > MAX_CHARS || !answer.includes('?') || DOCUMENT.test(answer)) return false;
  const sentences = sentencesOf(
    answer
      .replace(/[*`]{2}|`/g, '')
      .replaceAll('’', "'")
      .trim(),
  );
  const first = sentences.findIndex(({ text }) => text.endsWith('?'));
  const questions = sentences.filter(({ text }) => text.endsWith('?')).map(({ text }) => text);
  const onlyAsks = sentences.every(
    ({ text, isListed }, at) =>
      text.endsWith('?') || FRAMING.test(text) || (isListed && at > first && text.length <= MAX_OPTION_CHARS),
  );
  if (first < 0 || !onlyAsks || questions.every((text) => COURTESY.test(text))) return false;
  // What a step that edits prints is never its work.
  if (step.edits) return questions.some((text) => INTERROGATIVE.test(text));
  return questions.some((text) => TO_THE_USER.test(text)) && !mayBeTheWork(answer.trim(), step);
}
