/** Which files are read, going by their names. */

/** Raise this when a reader's output changes, so that an index on disk reads its files again. */
export const READERS_VERSION = 2;

const FORMATS = {
  markdown: ['md', 'markdown', 'mdx'],
  plain: ['txt', 'text'],
  pdf: ['pdf'],
  word: ['docx', 'docm'],
  opendocument: ['odt'],
  html: ['html', 'htm', 'xhtml'],
  epub: ['epub'],
  bibtex: ['bib', 'bibtex'],
  ris: ['ris'],
  table: ['csv', 'tsv'],
  notebook: ['ipynb'],
};
export type Format = keyof typeof FORMATS;

const BY_EXTENSION = new Map(
  Object.entries(FORMATS).flatMap(([format, extensions]) => extensions.map((one) => [one, format as Format])),
);

const SAVE_AS = Object.entries({
  '.docx': ['doc', 'rtf', 'pages'],
  '.csv': ['xls', 'xlsx', 'ods', 'numbers'],
  '.pdf': ['ppt', 'pptx', 'odp', 'tex', 'ps'],
  '.ris': ['enw', 'nbib'],
});

export const DOCUMENT_EXTENSIONS = Object.values(FORMATS).flat().join('|');
/** Of the files that may hold many works. */
export const BIBLIOGRAPHY_EXTENSIONS = [...FORMATS.bibtex, ...FORMATS.ris, ...FORMATS.table].join('|');
const ENTRY_ID = new RegExp(String.raw`^(.*\.(?:${BIBLIOGRAPHY_EXTENSIONS}))#[^#/]+$`, 'is');

export const extensionOf = (name: string): string => /\.([^./]+)$/.exec(name)?.[1]?.toLowerCase() ?? '';

export const formatOf = (name: string): Format | undefined => BY_EXTENSION.get(extensionOf(name));

/** Undefined if files with such a name are read. */
export function whyNotRead(name: string): string | undefined {
  if (formatOf(name)) return undefined;
  const extension = extensionOf(name);
  if (!extension) return 'its name has no extension to tell its format';
  const [better] = SAVE_AS.find(([, others]) => others.includes(extension)) ?? [];
  return `.${extension} files are not read${better ? `. Save it as ${better}` : ''}`;
}

/** The ID of the file that holds a record: `file:refs.bib` for the entry `file:refs.bib#reef2024`. */
export const fileIdOf = (id: string): string => (formatOf(id) ? id : (ENTRY_ID.exec(id)?.[1] ?? id));
