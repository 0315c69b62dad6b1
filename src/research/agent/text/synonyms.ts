/** Everyday English words that stand for each other in manuals and notes. A full thesaurus adds too many rare senses. */
import { stemsOf } from './words.js';

const GROUPS = `
  delete remove erase discard, create make add, begin start launch, stop halt quit terminate, end finish complete,
  change modify edit alter, update upgrade, fix repair mend, show display view see print, find search locate,
  keep store save retain, choose select pick, allow permit let, deny refuse reject decline, need require,
  check verify validate, send deliver transmit, get obtain fetch download, use employ, run execute, join enter,
  leave exit, hide conceal mask, undo revert reverse, pause suspend, resume continue, repeat again, reply answer respond,
  connect link attach, talk communicate speak, tell notify inform alert, watch follow monitor observe, buy purchase,
  cost price spend pay, limit cap maximum max, minimum least, size large big, small little tiny, fast quick speed,
  calculate compute, configure setting option, override overrule beat, survive outlast outlive persist, expire lapse,
  error failure fault, crash die kill, broken damaged corrupt, lost missing gone, offline away absent unreachable disconnected,
  safe secure, private secret confidential, stolen steal theft thief, person human people someone, folder directory,
  computer machine host, old earlier previous, new fresh, same identical, several many multiple, parallel concurrent simultaneous,
  schedule timetable, help assist, wrong incorrect invalid, correct right valid, ill sick, doctor physician`;

const SYNONYMS = new Map(
  GROUPS.split(',')
    .map(stemsOf)
    .flatMap((stems) => stems.map((stem) => [stem, stems.filter((other) => other !== stem)] as const)),
);

export const synonymsOf = (stem: string): readonly string[] => SYNONYMS.get(stem) ?? [];
