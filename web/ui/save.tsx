/** Taking something from the page to the clipboard or to a file. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useAction } from '../api/action.js';
import { Problem } from './page.js';

/** The browser needs the address only until it has begun to save. */
const ADDRESS_KEPT_MS = 60_000;
const COPIED_SHOWN_MS = 2_000;

/** Marks that reorder text could disguise a name's extension, and a separator could lead out of a folder. */
export const plainName = (name: string): string =>
  name.toWellFormed().replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}/\\:*?"<>|]/gu, '_');

/** The address has the type of plain bytes, whatever the author says that they are, so no tab shows it as a page. */
function save(content: Blob | string, name: string): void {
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  // A name that starts with a dot would be hidden, and might be read as settings.
  Object.assign(document.createElement('a'), { href, download: plainName(name).replace(/^\./, '_') }).click();
  setTimeout(() => URL.revokeObjectURL(href), ADDRESS_KEPT_MS);
}

interface SaveProps {
  name: string;
  label?: string;
  content(): Promise<Blob | string>;
}

export function Download({ name, label = 'Download', content }: SaveProps): VNode {
  const saving = useAction(async () => save(await content(), name));
  return (
    <>
      <button type="button" title={plainName(name)} onClick={() => saving.isBusy || saving.run()}>
        {saving.isBusy ? 'Fetching…' : label}
      </button>
      <Problem error={saving.error} />
    </>
  );
}

interface Props {
  /** A function, if it has to be fetched. */
  text: string | (() => Promise<string>);
  /** The file's. */
  name: string;
  /** Tells the buttons from others on the page, as in "Copy transcript". */
  what?: string;
}

export function CopyAndSave({ text, name, what = '' }: Props): VNode {
  const [isCopied, setCopied] = useState(false);
  const content = async (): Promise<string> => (typeof text === 'string' ? text : text());
  const copying = useAction(async () => {
    await navigator.clipboard.writeText(await content());
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_SHOWN_MS);
  });
  return (
    <div class="row">
      <button type="button" onClick={() => copying.run()}>
        Copy {what}
      </button>
      <Download name={name} label={`Download ${what}`} content={content} />
      <span class="muted" aria-live="polite">
        {isCopied && 'Copied.'}
      </span>
      <Problem error={copying.error} />
    </div>
  );
}
