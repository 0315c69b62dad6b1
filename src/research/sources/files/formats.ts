/** Which files are read, going by their names. */

/** Raise this when a reader's output changes, so that an index on disk reads its files again. */
export const READERS_VERSION = 1;

const FORMATS = {
  markdown: ['md', 'markdown', 'mdx'],
  plain: ['txt', 'text'],
  pdf: ['pdf'],
};
export type Format = keyof typeof FORMATS;

export const DOCUMENT_EXTENSIONS = Object.values(FORMATS).flat().join('|');
const ENTRY_ID = /^(.*\.(?:bib|ris|csv|tsv))#[^#/]+$/is;

const extensionOf = (name: string): string => /\.([^./]+)$/.exec(name)?.[1]?.toLowerCase() ?? '';

export const formatOf = (name: string): Format | undefined =>
  (Object.keys(FORMATS) as Format[]).find((format) => FORMATS[format].includes(extensionOf(name)));

/** Undefined if files with such a name are read. */
export function whyNotRead(name: string): string | undefined {
  if (formatOf(name)) return undefined;
  const extension = extensionOf(name);
  return extension ? `.${extension} files are not read` : 'its name has no extension to tell its format';
}

/** The ID of the file that holds a record: `file:refs.bib` for the entry `file:refs.bib#reef2024`. */
export const fileIdOf = (id: string): string => (formatOf(id) ? id : (ENTRY_ID.exec(id)?.[1] ?? id));
