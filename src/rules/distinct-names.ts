/** Members name rooms and missions without asking each other, so two can get one name. */

const SUFFIX_CHARS = 4;

export interface Named {
  /** Such as `room_3fa2…`. */
  readonly id: string;
  readonly name: string;
}

const qualified = ({ id, name }: Named): string => `${name}#${id.slice(id.indexOf('_') + 1).slice(0, SUFFIX_CHARS)}`;

function replaceShared(items: readonly Named[], replacement: (item: Named) => string): Named[] {
  const uses = new Map<string, number>();
  for (const { name } of items) uses.set(name, (uses.get(name) ?? 0) + 1);
  return items.map((item) => (uses.get(item.name) === 1 ? item : { ...item, name: replacement(item) }));
}

/** A name for each ID that no other has: `lab` if that is unique, or else `lab#3fa2`, or at worst the ID itself. */
export function distinctNames(items: readonly Named[]): Map<string, string> {
  return new Map(replaceShared(replaceShared(items, qualified), ({ id }) => id).map(({ id, name }) => [id, name]));
}

/** The name as its creator gave it. */
export function givenName({ id, name }: Named): string {
  const suffix = qualified({ id, name: '' });
  return name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
}
