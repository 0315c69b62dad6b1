/** A bundle is a copy of other people's code, so their licences travel with it. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => /^(un)?licen[sc]e/i.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8'));
  return { name, text: [`${name} ${version} (${license})`, ...texts].join('\n\n') };
}

/** Writes `LICENCES.txt` for the packages that esbuild's metafiles show to be inlined, and for any `hidden` in them. */
export function writeLicences(outdir, metafiles, hidden = []) {
  const inputs = metafiles.flatMap(({ outputs }) =>
    Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs)),
  );
  const folders = new Set(inputs.flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  for (const name of hidden) folders.add(`node_modules/${name}`);
  const notices = [...folders].sort().map(noticeOf);

  // Two copies have two sets of classes. cborg, for one, must be the copy whose tokens @ipld/dag-cbor makes.
  const twice = notices.find(({ name }, index) => notices.findIndex((other) => other.name === name) < index);
  if (twice) throw new Error(`${outdir} would hold two copies of ${twice.name}. See: npm explain ${twice.name}`);

  writeFileSync(join(outdir, 'LICENCES.txt'), notices.map(({ text }) => text).join('\n\n'));
}
