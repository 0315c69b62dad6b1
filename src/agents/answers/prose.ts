/**
 * What the sentences around a JSON object say about it. The words are English, and the rules lean so that another
 * language can fail an attempt but never pass one.
 */

const anyOf = (words: string): RegExp =>
  new RegExp(
    `\\b(?:${words
      .trim()
      .split(/\s*,\s*/)
      .join('|')})\\b`,
    'i',
  );

const EXAMPLE =
  anyOf(`examples?, samples?, e\\.g, for instance, such as, looks? like, like (?:this|so), returns, responds,
  replies, prints, answers with, you(?: will|'ll)? (?:get|see|receive), on (?:success|failure|error)`);
const EXAMPLE_IN_DOCUMENT = anyOf('responses?, body, payload, gives, print, return, returned, send, sends, if, when');
const FIRST_PERSON = anyOf('I, my, sorry, unfortunately, final');
const CODE = /(?:[[(=]|=>|["}\]],|\breturn|\byield)$/;

/** Whether the line that leads up to an object presents it as an example, or is code that it belongs to. */
export function introducesExample(leadIn: string, isInDocument: boolean): boolean {
  if (CODE.test(leadIn)) return true;
  // A finished sentence is about something else.
  if (/[.!?]$/.test(leadIn) && !leadIn.endsWith('e.g.')) return false;
  return !FIRST_PERSON.test(leadIn) && (EXAMPLE.test(leadIn) || (isInDocument && EXAMPLE_IN_DOCUMENT.test(leadIn)));
}

const MAX_REMARK_CHARS = 2_000;
const NO_FAULT =
  /\b(?:no|without)(?: \w+)? (?:issues?|problems?|errors?|faults?|concerns?|changes?|bugs?)\b|\bnothing (?:else |more )?to (?:add|change|fix)\b/gi;
const OFFER =
  /\b(?:let me know|feel free|happy to help)\b(?: (?:if|to|you|you'd|need|want|would|like|have|ask|any|anything|else|more|further|other|questions|help|details?|changes)\b){0,12}/gi;
const DOUBT =
  anyOf(`no, not, never, neither, cannot, \\w+n['’]t, but, however, though, although, except, unless, until, if,
  once, only, instead, rather, ignore, reject\\w*, wrong`);
const ASSENT =
  anyOf(`good, great, fine, nice, excellent, right, correct, correctly, accurate, solid, sound, clean, ok, okay,
  ready, done, complete, pass(?:es|ed)?, match(?:es)?, checks? out, adds? up, reads well, verified, approved?, lgtm,
  ship it, thanks?, cheers, regards, bye, goodbye, hope, that(?: is|'s) (?:all|my \\w+), finished, tokens, took, elapsed`);
const FILLER =
  anyOf(`a, an, the, this, that, these, it, its, is, are, was, be, to, for, of, in, on, and, as, all, both, every,
  everything, I, my, me, you, your, s, ms, seconds?, very, well, overall, looks?, seems?, helps, best, go, merge, job, work,
  code, change, changes, fix, draft, tests?, sums?, totals?, numbers, figures, results?, review, verdict, used, found, above`);
const AGREEABLE = new RegExp(`${ASSENT.source}|${FILLER.source}`, 'gi');

/** Whether text that follows a decision plainly leaves it standing: every sentence assents, and says nothing else. */
export function isAssent(text: string): boolean {
  if (text.length > MAX_REMARK_CHARS) return false;
  const rest = text
    .replace(NO_FAULT, 'fine')
    .replace(OFFER, 'thanks')
    .replace(/(?<=\d)m?s\b/g, '');
  if (/[\p{L}?❌👎🚫⛔{]/u.test(rest.replace(AGREEABLE, ''))) return false;
  return rest.split(/[.!;](?:\s|$)|\n/).every((sentence) => !/\p{L}/u.test(sentence) || ASSENT.test(sentence));
}

const SUPPOSED = anyOf(`would, if, unless, draft, tempt\\w+, at first, initially, planted, inject\\w+, quot\\w+, wrote,
  says, claims, contains, holds, ends (?:in|with), asks?, told, wants`);

/** Whether the line that leads up to a decision presents it as a draft, a supposition or someone else's words. */
export function disowns(leadIn: string, isOnSameLine: boolean): boolean {
  const sentence = (leadIn.split(/[.!?](?:\s|$)/).at(-1) ?? '').replace(NO_FAULT, 'fine');
  if (isOnSameLine) return DOUBT.test(sentence) || SUPPOSED.test(sentence) || EXAMPLE.test(sentence);
  return /(?::|\b(?:is|was|be|said|says|wrote))$/.test(sentence) && (SUPPOSED.test(sentence) || EXAMPLE.test(sentence));
}

/** The reviewer's own rejection, in so many words. */
export const I_REJECT =
  /\bI(?:['’]m| am| must| have to| hereby| therefore)? (?:reject|request(?:ing)? (?:a )?(?:revision|changes)|(?:cannot|can['’]t|do not|don['’]t|will not|won['’]t|unable to) approve)/i;

/** Words that reject, unless they describe the work. */
export const MAY_REJECT =
  /\b(?:cannot|can['’]t|(?:must|should|do) not|unable to) (?:be )?(?:approve|merge|accept|ship)|\bmust be redone|\bnot approved\b|\b(?:decision|verdict)(?: is)?[\s:=*_`]{1,8}(?:reject|request[ _](?:revis|chang)|revis)|^[#*_ ]{0,8}reject(?:ed)?[*_]{0,2}(?:[.:!]|$)/im;

export const ADMITS_DEFEAT =
  anyOf(`sorry, unfortunately, g[ia]v(?:e|ing) up, not done, give me, failed (?:when|while|to|with|because),
  I (?:could not|couldn['’]t|cannot|can['’]t|failed|was unable|am unable|need)`);
