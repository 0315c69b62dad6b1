/** Attributable: each run is one that was signed, gets the next free cycle, and starts that with the values it gave. */
import { isDeepStrictEqual } from 'node:util';
import { shortDid } from '../../identity/did.js';
import type { Content } from '../../protocol/content.js';
import type { Blobs } from '../blobs.js';
import type { ChainDoc } from '../doc.js';
import { quote } from '../problems.js';
import { ONLY } from '../records.js';
import type { MissionTurn } from './turn.js';

export class Runs {
  readonly #keys = new Set<string>();
  /** The values of each run that waits, by its cycle. */
  readonly #waiting = new Map<string, Content | undefined>();

  constructor(private readonly blobs: Blobs) {}

  /** The values of the run that the snapshot's own cycle started from were pruned. */
  resume({ doc }: MissionTurn): void {
    for (const [cycle, { after }] of doc.runs.changes) {
      this.#keys.add(after.key);
      if (Number(cycle) > doc.course.cycle) this.#waiting.set(cycle, after.args);
    }
  }

  check({ doc, deeds, report }: MissionTurn): void {
    const added = new Map(
      [...doc.runs.changes].flatMap(([cycle, { before, after }]) => (before ? [] : [[after.act, cycle]])),
    );
    let last = 0;
    for (const { id, by, intent } of deeds) {
      if (intent.type !== 'run' || this.#keys.has(intent.key)) continue;
      this.#keys.add(intent.key);
      const cycle = added.get(id) ?? '';
      const run = doc.runs.get(cycle);
      const hasStarted = doc.cycles.get(cycle) !== undefined;
      added.delete(id);
      if (
        run?.by !== by ||
        run.key !== intent.key ||
        !isDeepStrictEqual(run.args, hasStarted ? undefined : intent.args)
      ) {
        report('Attributable', `the doc does not hold the run that ${shortDid(by)} signed`);
        continue;
      }
      const before = String(Number(cycle) - 1);
      const isNext = before === '0' || doc.cycles.get(before) || doc.runs.get(before);
      if (!isNext || Number(cycle) <= last || doc.cycles.before(cycle))
        report('Order', `the run ${quote(run.key)} was given cycle ${quote(cycle)}, out of its turn`);
      if (doc.courseBefore.ending) report('Final', `a run by ${shortDid(by)} was accepted after the mission ended`);
      last = Number(cycle);
      this.#waiting.set(cycle, intent.args);
    }
    for (const cycle of added.values())
      report('Attributable', `cycle ${quote(cycle)} has a run that nobody signed, or whose key had been used`);
    for (const [cycle, { before, after }] of doc.runs.changes) {
      const isStart =
        doc.cycles.get(cycle) && before?.act === after.act && before.by === after.by && before.key === after.key;
      if (before && !isStart) report('Final', `the run of cycle ${quote(cycle)} was rewritten`);
    }
  }

  checkStart({ header, report }: MissionTurn, chain: ChainDoc): void {
    const read = (content: Content = '{}'): object => Object(this.blobs.json(content, report)?.value);
    if (header.cadence === 'manual' && !this.#waiting.has(chain.name))
      report('Order', `cycle ${chain.name} of a manual mission started, but nobody asked for it`);
    const { params, args, workspace } = chain.header.get(ONLY) ?? {};
    const defaults = Object.entries(read(header.params)).map(([name, schema]) => [name, schema?.default]);
    const dictated = { ...Object.fromEntries(defaults), ...read(header.args), ...read(this.#waiting.get(chain.name)) };
    this.#waiting.delete(chain.name);
    if (!isDeepStrictEqual(workspace, header.workspace))
      report('Attributable', `cycle ${chain.name} has another workspace than was signed`);
    if (!isDeepStrictEqual(params, header.params) || !isDeepStrictEqual({ ...read(args) }, dictated))
      report('Attributable', `cycle ${chain.name} has other parameters or values than were signed`);
  }
}
