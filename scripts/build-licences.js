/** A bundle is a copy of other people's code, so their licences travel with it. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Their classes or state are shared with other packages: cborg must be the copy whose tokens @ipld/dag-cbor makes. */
const SINGLE_COPIES = ['cborg', '@libp2p/interface', 'zod', 'preact'];

/** Its package has no licence file. */
const ONNX_RUNTIME = `Copyright (c) Microsoft Corporation

${/Permission is hereby granted.*/s.exec(readFileSync('LICENSE', 'utf8'))[0]}
The notices of the libraries that are compiled into ort-wasm-simd-threaded.wasm:
https://github.com/microsoft/onnxruntime/blob/main/ThirdPartyNotices.txt`;

/** It is compiled into the binaries of sodium-native, whose licence file leaves it out. */
const LIBSODIUM = `The binaries in sodium/ hold libsodium (ISC), https://github.com/jedisct1/libsodium

Copyright (c) Frank Denis <j at pureftpd dot org>

${/Permission to use.*/s.exec(readFileSync('node_modules/yaml/LICENSE', 'utf8'))[0]}`;

function noticeOf(folder) {
  const { name, version, license, homepage } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => /^(un)?licen[sc]e/i.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8'));
  if (name.startsWith('onnxruntime-')) texts.push(ONNX_RUNTIME);
  if (name === 'sodium-native') texts.push(LIBSODIUM);
  if (texts.length === 0) texts.push(`The package carries no licence text. See ${homepage ?? 'its repository'}.`);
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

  for (const single of SINGLE_COPIES) {
    if (notices.filter(({ name }) => name === single).length > 1)
      throw new Error(`${outdir} would hold two copies of ${single}. See: npm explain ${single}`);
  }

  writeFileSync(join(outdir, 'LICENCES.txt'), [...new Set(notices.map(({ text }) => text))].join('\n\n'));
}
