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
  anyOf(`no, not, never, nothing, none, neither, cannot, \\w+n['’]t, but, however, though, although, yet, except,
  unless, until, if, once, only, would, should, must, needs?, wait, actually, instead, rather, second, reflection,
  reconsider\\w*, correction, ignore, disregard, scratch, retract\\w*, withdraw\\w*, back, draft, example, quot\\w+,
  reject\\w*, revis\\w+, rework, redo, again, fix, fail\\w*, wrong, incorrect, errors?, bugs?, broken, breaks, missing,
  bad, off, false, unsafe, hardly, barely, far from, kidding, before`);
const ASSENT =
  anyOf(`good, great, fine, nice, well, right, correct, correctly, accurate, solid, sound, clear, clean, ok, okay,
  ready, done, complete, pass(?:es|ed)?, match(?:es)?, checks? out, adds? up, holds?, meets, verified, approved?, lgtm,
  ship it, thanks?, cheers, regards, bye, goodbye, hope, that(?: is|'s) (?:all|my \\w+), finished, tokens, took, elapsed`);

/** Whether text that follows a decision plainly leaves it standing: every sentence assents, and none doubts. */
export function isAssent(text: string): boolean {
  if (text.length > MAX_REMARK_CHARS) return false;
  const rest = text.replace(NO_FAULT, 'fine').replace(OFFER, 'thanks');
  if (DOUBT.test(rest) || /[?❌👎🚫⛔{]/u.test(rest)) return false;
  return rest.split(/[.!;](?:\s|$)|\n/).every((sentence) => !/\p{L}/u.test(sentence) || ASSENT.test(sentence));
}

const SUPPOSED = anyOf(`would, if, unless, draft, tempt\\w+, at first, initially, planted, inject\\w+, quot\\w+, wrote,
  says, claims, contains, holds, ends (?:in|with), asks?, told, wants`);

/** Whether the line that leads up to a decision presents it as a draft, a supposition or someone else's words. */
export function disowns(leadIn: string, isOnSameLine: boolean): boolean {
  const sentence = (leadIn.split(/[.!?](?:\s|$)/).at(-1) ?? '').replace(NO_FAULT, 'fine');
  if (isOnSameLine) return DOUBT.test(sentence) || SUPPOSED.test(sentence) || EXAMPLE.test(sentence);
  return sentence.endsWith(':') && (SUPPOSED.test(sentence) || EXAMPLE.test(sentence));
}

/** A rejection in so many words. */
export const REJECTS =
  /\bI(?:['’]m| am| must| have to| hereby| therefore)? (?:reject|request(?:ing)? (?:a )?(?:revision|changes))|\b(?:cannot|can['’]t|do not|don['’]t|will not|won['’]t|unable to) (?:be )?approve|\bnot approved\b|\b(?:decision|verdict)(?: is)?[\s:=*_`]{1,8}(?:reject|request|revis)|^[#*_ ]{0,8}reject(?:ed)?[*_]{0,2}(?:[.:!]|$)/im;
