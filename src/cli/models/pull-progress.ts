/** Pulls the models, with a bar on a terminal and plain lines elsewhere. Both go to stderr. */
import { type LocalModel, megabytes } from '../../research/meaning/catalogue.js';
import { type PulledFile, pullModels } from '../../research/meaning/pull.js';
import { canRedraw, tell } from '../terminal/streams.js';

const REDRAW_MS = 100;
const BAR_CELLS = 30;
const ERASE_LINE = '\r\x1b[K';

const figuresOf = (done: number, total: number): string =>
  `${Math.floor((100 * done) / total)}% of ${megabytes(total)}`;

/** It must fit on one row, or the next could not replace it. */
function barOf(done: number, total: number): string {
  const figures = figuresOf(done, total);
  const columns = (process.stderr.columns || 80) - 1;
  const cells = Math.max(0, Math.min(BAR_CELLS, columns - figures.length - 1));
  return `${'█'.repeat(Math.floor((cells * done) / total)).padEnd(cells, '░')} ${figures}`.slice(0, columns);
}

export async function pullWithProgress(models: readonly LocalModel[], signal: AbortSignal): Promise<PulledFile[]> {
  const isLive = canRedraw();
  let drawnAt = Number.NEGATIVE_INFINITY;
  let toldTenths = 0;

  function draw(done: number, total: number): void {
    if (performance.now() - drawnAt < REDRAW_MS) return;
    drawnAt = performance.now();
    process.stderr.write(`${ERASE_LINE}${barOf(done, total)}`);
  }
  function tellEachTenth(done: number, total: number): void {
    const tenths = Math.floor((10 * done) / total);
    if (tenths > toldTenths) tell(figuresOf(done, total));
    toldTenths = tenths;
  }
  function erase(): void {
    if (isLive) process.stderr.write(ERASE_LINE);
    drawnAt = Number.NEGATIVE_INFINITY;
  }

  return pullModels(models, {
    signal,
    onFile({ name, was }) {
      erase();
      tell(was === 'damaged' ? `Replacing ${name}, which is damaged` : `Downloading ${name}`);
    },
    onProgress: isLive ? draw : tellEachTenth,
  }).finally(erase);
}
