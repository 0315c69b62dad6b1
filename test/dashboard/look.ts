/** Checks a screen in the light, dark and phone layouts. With `SCREENSHOTS=folder`, it saves a picture of each. */
import { join } from 'node:path';
import axe from 'axe-core';
import type { Page } from 'playwright-core';
import { expect } from 'vitest';

const DESKTOP = { width: 1200, height: 800 };
const LAYOUTS = [
  { layout: 'light', colorScheme: 'light', viewport: DESKTOP },
  { layout: 'dark', colorScheme: 'dark', viewport: DESKTOP },
  { layout: 'phone', colorScheme: 'light', viewport: { width: 390, height: 844 } },
] as const;
const MIN_TARGET_PX = 44;

// These run in the page. They are text because the tests are compiled without the browser's types.
const SETTLED = 'new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))';

const SERIOUS_FAULTS = `axe.run({ resultTypes: ['violations'] }).then(({ violations }) => violations
  .filter(({ impact }) => impact === 'serious' || impact === 'critical')
  .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => id + ': ' + html + ' ' + failureSummary)))`;

const OVERFLOW = `[document.documentElement].filter((root) => root.scrollWidth > root.clientWidth)
  .map((root) => 'the page scrolls sideways by ' + (root.scrollWidth - root.clientWidth) + ' px')`;

/** As in WCAG, a target within a line of text is exempt. So is one in a drawing, which zooms. */
const SMALL_TARGETS = `[...document.querySelectorAll('a[href], button, input, select, textarea, summary, [role=button]')]
  .filter((target) => target.checkVisibility({ visibilityProperty: true }) && !target.closest('svg, [data-zooms]'))
  .filter((target) => !(getComputedStyle(target).display.startsWith('inline') && target.matches('a, .inline') &&
    target.closest(':not(a, .inline, span, small, strong, em, code, sup)').textContent.trim() !== target.textContent.trim()))
  .flatMap((target) => {
    const boxes = [target, ...(target.labels ?? [])].map((part) => part.getBoundingClientRect());
    if (boxes.some(({ width, height }) => Math.round(Math.min(width, height)) >= ${MIN_TARGET_PX})) return [];
    return 'too small to tap, at ' + Math.round(boxes[0].width) + ' by ' + Math.round(boxes[0].height) + ' px: ' +
      target.outerHTML.slice(0, 160);
  })`;

/** Fails on a serious fault of accessibility, on a page wider than its window, and on a target too small for a finger. */
export async function look(page: Page, name: string): Promise<void> {
  const original = page.viewportSize() ?? DESKTOP;
  const faults: string[] = [];
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  for (const { layout, colorScheme, viewport } of LAYOUTS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    await page.evaluate(SETTLED);
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${layout}.png`), fullPage: true });
    for (const check of [SERIOUS_FAULTS, OVERFLOW, ...(layout === 'phone' ? [SMALL_TARGETS] : [])])
      faults.push(...(await page.evaluate<string[]>(check)).map((fault) => `${name}, ${layout}: ${fault}`));
  }
  await page.emulateMedia({ colorScheme: null });
  await page.setViewportSize(original);
  expect.soft(faults).toEqual([]);
}
