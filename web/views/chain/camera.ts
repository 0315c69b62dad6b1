/** Pan and zoom. Until a person moves it, the camera keeps the whole graph in view. */
import { select } from 'd3-selection';
import { type D3ZoomEvent, ZoomTransform, zoom } from 'd3-zoom';
import type { RefObject } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { type Layout, NODE, type Point } from './geometry.js';

export const MARGIN = 20;
/** Below this, the words on a step are too small to read. */
export const LEGIBLE_SCALE = 0.5;
const READING_SCALE = 0.8;
const MAX_SCALE = 2;

export interface Camera {
  transform: ZoomTransform;
  width: number;
  height: number;
  fit(): void;
  zoomBy(factor: number): void;
  panBy(x: number, y: number): void;
  /** Moves only if a step at that point could not be read. */
  reveal(centre: Point): void;
}

function fitting(layout: Layout, width: number, height: number): ZoomTransform {
  const room = (outer: number, inner: number): number => Math.max(1, outer - 2 * MARGIN) / inner;
  const k = Math.min(1, room(width, layout.width), room(height, layout.height));
  return new ZoomTransform(k, (width - k * layout.width) / 2, (height - k * layout.height) / 2);
}

export function useCamera(frame: RefObject<HTMLElement>, layout: Layout): Camera {
  const [size, setSize] = useState({ width: 0, height: 0 });
  const [transform, setTransform] = useState(new ZoomTransform(0, 0, 0));
  const isFitted = useRef(true);
  const behaviour = useMemo(() => zoom<HTMLElement, unknown>(), []);
  const target = () => select(frame.current as HTMLElement);

  function fit(): void {
    const { clientWidth, clientHeight } = frame.current as HTMLElement;
    const whole = fitting(layout, clientWidth, clientHeight);
    behaviour.scaleExtent([whole.k / 2, MAX_SCALE]).transform(target(), whole);
    isFitted.current = true;
  }

  // The page must still scroll over the graph: by the wheel, and by one finger while there is nothing to pan to.
  function isForGraph(event: MouseEvent | TouchEvent): boolean {
    if ('touches' in event) return event.touches.length > 1 || !isFitted.current;
    return event.type === 'wheel' ? event.ctrlKey || event.metaKey : event.button === 0;
  }

  useLayoutEffect(() => {
    const element = frame.current as HTMLElement;
    behaviour
      .filter(isForGraph)
      .clickDistance(4)
      .wheelDelta(({ deltaY }: WheelEvent) => -Math.max(-30, Math.min(30, deltaY)) / 60)
      .on('zoom', (event: D3ZoomEvent<HTMLElement, unknown>) => {
        isFitted.current = false;
        setTransform(event.transform);
      });
    target().call(behaviour).on('dblclick.zoom', null);
    const observer = new ResizeObserver(() => {
      setSize({ width: element.clientWidth, height: element.clientHeight });
      if (isFitted.current) fit();
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [layout]);

  function reveal([x, y]: Point): void {
    const { clientWidth: width, clientHeight: height } = frame.current as HTMLElement;
    const now = isFitted.current ? fitting(layout, width, height) : transform;
    const [left, top] = now.apply([x - NODE.width / 2, y - NODE.height / 2]);
    const [right, bottom] = now.apply([x + NODE.width / 2, y + NODE.height / 2]);
    if (now.k >= LEGIBLE_SCALE && left >= 0 && top >= 0 && right <= width && bottom <= height) return;
    const k = now.k >= LEGIBLE_SCALE ? now.k : READING_SCALE;
    behaviour.transform(target(), new ZoomTransform(k, width / 2 - k * x, height / 2 - k * y));
  }

  return {
    ...size,
    transform,
    fit,
    reveal,
    zoomBy: (factor) => behaviour.scaleBy(target(), factor),
    panBy: (x, y) => behaviour.translateBy(target(), x / transform.k, y / transform.k),
  };
}
