/** A table whose rows keep their places while someone may be about to click one. */
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';

export interface Rows<Item> {
  /** Each column's heading, and the class of its cells. */
  columns: readonly (readonly [heading: string, name: string])[];
  idOf(item: Item): string;
  row(item: Item): VNode;
  /** Keeps up to date one that is held on the page though the search no longer puts it there. */
  useFresh(id: string): Item | undefined;
}

function Departed<Item>({ item, rows, onFresh }: { item: Item; rows: Rows<Item>; onFresh(item: Item): void }): null {
  const fresh = rows.useFresh(rows.idOf(item));
  useEffect(() => {
    if (fresh && fresh !== item) onFresh(fresh);
  }, [fresh, item, onFresh]);
  return null;
}

interface Props<Item> {
  items: Item[];
  rows: Rows<Item>;
  /** The search that `items` answer. The rows give way to the answer to another. */
  answered: string;
  children: ComponentChildren;
}

export function SteadyRows<Item>({ items, rows, answered, children }: Props<Item>): VNode {
  const [isPointedAt, setPointedAt] = useState(false);
  const [hasFocus, setFocus] = useState(false);
  const [, redraw] = useState({});
  const held = useRef({ answered, items }).current;
  const latest = new Map(items.map((item) => [rows.idOf(item), item]));
  const isHeld = (isPointedAt || hasFocus) && held.answered === answered && held.items.length > 0;
  held.items = isHeld ? held.items.map((item) => latest.get(rows.idOf(item)) ?? item) : items;
  held.answered = answered;
  const isBehind = held.items.length !== items.length || held.items.some((item, at) => item !== items[at]);

  function show(next: Item[]): void {
    held.items = next;
    redraw({});
  }

  return (
    <div class="stack" onPointerEnter={() => setPointedAt(true)} onPointerLeave={() => setPointedAt(false)}>
      {held.items.length > 0 && (
        <div class="card list">
          <table>
            <thead>
              <tr>
                {rows.columns.map(([heading, name]) => (
                  <th key={name} class={name}>
                    {heading}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody onFocusIn={() => setFocus(true)} onFocusOut={() => setFocus(false)}>
              {held.items.map(rows.row)}
            </tbody>
          </table>
          {isBehind && (
            <button type="button" class="list-update primary" onClick={() => show(items)}>
              Show the list as it is now
            </button>
          )}
        </div>
      )}
      {held.items
        .filter((item) => !latest.has(rows.idOf(item)))
        .map((item) => (
          <Departed
            key={rows.idOf(item)}
            item={item}
            rows={rows}
            onFresh={(fresh) => show(held.items.map((other) => (other === item ? fresh : other)))}
          />
        ))}
      {children}
    </div>
  );
}
