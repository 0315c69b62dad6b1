import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Step } from '../../../src/operations/shapes.js';
import { StepTree } from '../../../src/views/step-tree.js';
import { Problem } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { type Camera, LEGIBLE_SCALE, MARGIN, useCamera } from './camera.js';
import { captionOf, plannedCaptionOf } from './caption.js';
import { GAP, type Layout, NODE, type Parents, type Point } from './geometry.js';
import { paint, type Scene } from './paint.js';
import { StepNode } from './step-node.js';
import { parentsOf, shownStatus, statusLabel } from './steps.js';
import { useLayout } from './use-layout.js';

const ZOOM_FACTOR = 1.6;
const PAN_PX = 120;
const INKS = ['idle', 'busy', 'wait', 'good', 'bad', 'line'] as const;

interface Props {
  steps: Step[];
  openId?: string;
  isDimmed(step: Step): boolean;
  onOpen(stepId: string): void;
  /** Shows the steps inside one. */
  onUnfold?(stepId: string): void;
  /** The steps have not been summoned, so they have no status. */
  isPreview?: boolean;
}

type LevelProps = Props & { tree: StepTree<Step> };

const KEYS: Record<string, (camera: Camera) => void> = {
  ArrowLeft: (camera) => camera.panBy(PAN_PX, 0),
  ArrowRight: (camera) => camera.panBy(-PAN_PX, 0),
  ArrowUp: (camera) => camera.panBy(0, PAN_PX),
  ArrowDown: (camera) => camera.panBy(0, -PAN_PX),
  '+': (camera) => camera.zoomBy(ZOOM_FACTOR),
  '=': (camera) => camera.zoomBy(ZOOM_FACTOR),
  '-': (camera) => camera.zoomBy(1 / ZOOM_FACTOR),
  '0': (camera) => camera.fit(),
};

function inView({ centres }: Layout, { transform, width, height }: Camera): number[] {
  const [left, top] = transform.invert([0, 0]);
  const [right, bottom] = transform.invert([width, height]);
  const seen: number[] = [];
  centres.forEach(([x, y], at) => {
    if (x > left - NODE.width && x < right + NODE.width && y > top - NODE.height && y < bottom + NODE.height)
      seen.push(at);
  });
  return seen;
}

/** A canvas cannot use the theme's variables, so their values are read off hidden swatches. */
function useColours(swatches: { current: HTMLElement | null }): Scene['colours'] | undefined {
  const [colours, setColours] = useState<Scene['colours']>();
  useLayoutEffect(() => {
    const read = (): void => {
      const pairs = [...(swatches.current?.children ?? [])].map((one) => [one.className, getComputedStyle(one).color]);
      setColours(Object.fromEntries(pairs));
    };
    const scheme = matchMedia('(prefers-color-scheme: dark)');
    scheme.addEventListener('change', read);
    read();
    return () => scheme.removeEventListener('change', read);
  }, [swatches]);
  return colours;
}

function Drawing({
  steps,
  layout,
  parents,
  open,
  isDimmed,
  onOpen,
  onUnfold,
  isPreview,
  tree,
}: LevelProps & { layout: Layout; parents: Parents; open?: number }): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const swatches = useRef<HTMLSpanElement>(null);
  const camera = useCamera(frame, layout);
  const colours = useColours(swatches);
  const { transform } = camera;
  const centreOf = (at: number): Point => layout.centres[at] as Point;

  const isSmall = layout.stages.length === 0;
  const isAfar = !isSmall && transform.k < LEGIBLE_SCALE;
  const readingOrder = (a: number, b: number): number =>
    centreOf(a)[1] - centreOf(b)[1] || centreOf(a)[0] - centreOf(b)[0];
  const shown = useMemo(
    () => (isSmall ? [...layout.centres.keys()].sort(readingOrder) : inView(layout, camera)),
    [layout, transform, camera.width, camera.height],
  );

  useEffect(() => {
    if (!canvas.current || !colours || camera.width === 0) return;
    paint(canvas.current, { layout, parents, steps, camera, open, colours, isDimmed, cells: isAfar ? shown : [] });
    canvas.current.dataset.drawn = '';
  });
  useEffect(() => {
    if (open !== undefined) camera.reveal(centreOf(open));
  }, [open]);

  function stepUnder({ offsetX, offsetY }: MouseEvent): Step | undefined {
    const [x, y] = transform.invert([offsetX, offsetY]);
    const isHit = (at: number): boolean =>
      Math.abs(centreOf(at)[0] - x) <= (NODE.width + GAP.x) / 2 &&
      Math.abs(centreOf(at)[1] - y) <= (NODE.height + GAP.x) / 2;
    return isAfar ? steps[shown.find(isHit) ?? -1] : undefined;
  }

  function openCell(event: MouseEvent): void {
    const step = stepUnder(event);
    if (step) onOpen(step.step_id);
  }

  function nameCell(event: MouseEvent): void {
    const step = stepUnder(event);
    const status = step && !isPreview ? `, ${statusLabel(shownStatus(step))}` : '';
    if (canvas.current) canvas.current.title = spelt(step?.step_id ?? '') + status;
  }

  function steer(event: KeyboardEvent): void {
    if (!Object.hasOwn(KEYS, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    KEYS[event.key]?.(camera);
  }

  return (
    <section class="graph" aria-label="Graph of steps" onKeyDown={steer}>
      <div class="row graph-tools">
        <button
          type="button"
          aria-label="Zoom in"
          title="Zoom in (+, or Ctrl and the wheel). Arrow keys pan."
          onClick={() => camera.zoomBy(ZOOM_FACTOR)}
        >
          +
        </button>
        <button type="button" aria-label="Zoom out" title="Zoom out (-)" onClick={() => camera.zoomBy(1 / ZOOM_FACTOR)}>
          −
        </button>
        <button type="button" title="Show the whole graph (0)" onClick={camera.fit}>
          Fit
        </button>
      </div>
      <div class="graph-frame" data-zooms ref={frame} style={{ height: layout.height + 2 * MARGIN }}>
        <canvas ref={canvas} onClick={openCell} onMouseMove={nameCell} />
        {!isAfar &&
          shown.map((at) => {
            const step = steps[at] as Step;
            return (
              <StepNode
                key={at}
                step={step}
                caption={isPreview ? plannedCaptionOf(step) : captionOf(step, tree)}
                isPreview={isPreview}
                holdsFailure={tree.countsOf(step).failedItems > 0}
                onUnfold={onUnfold && tree.childrenOf(step).length > 0 ? () => onUnfold(step.step_id) : undefined}
                centre={transform.apply(centreOf(at))}
                scale={transform.k}
                isOpen={at === open}
                isDimmed={isDimmed(step)}
                isTabStop={isSmall}
                onOpen={() => onOpen(step.step_id)}
                onKeyboardFocus={() => camera.reveal(centreOf(at))}
              />
            );
          })}
      </div>
      {!isSmall && <p class="graph-hint muted">Each box holds the steps at one depth. Open a step to see its edges.</p>}
      <span class="swatches" ref={swatches} hidden>
        {INKS.map((ink) => (
          <i key={ink} class={ink} />
        ))}
      </span>
    </section>
  );
}

/** It is laid out once, so another list of steps needs another `key`. */
function Level({ steps, openId, ...props }: LevelProps): VNode {
  const places = useMemo(() => new Map(steps.map(({ step_id }, at) => [step_id, at])), []);
  const parents = useMemo(() => steps.map((step) => parentsOf(step).flatMap((id) => places.get(id) ?? [])), [places]);
  const { layout, error } = useLayout(parents);
  if (layout)
    return <Drawing {...props} steps={steps} open={places.get(openId ?? '')} layout={layout} parents={parents} />;
  return (
    <div class="graph graph-pending">{error ? <Problem error={error} /> : <p class="muted">Drawing the graph…</p>}</div>
  );
}

/** The children of `parentId`, or else the plan's own steps. A step with children is one node. */
export function Graph({ steps, parentId, ...props }: Props & { parentId?: string }): VNode {
  const tree = useMemo(() => new StepTree(steps), [steps]);
  const level = useMemo(() => steps.filter(({ parent }) => parent === parentId), [steps, parentId]);
  return <Level key={`${level.length} ${parentId}`} {...props} steps={level} tree={tree} />;
}
