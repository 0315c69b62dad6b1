import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { LIMITS } from '../../src/protocol/limits.js';
import { useAction } from '../api/action.js';
import { useDraft } from '../state/draft.js';
import { Problem } from './page.js';

interface Props {
  /** The key of its draft, as in `cancel:ID`. */
  draft: string;
  /** Names the field, as in "Reason for cancelling". */
  label: string;
  placeholder?: string;
  /** The button's text. */
  submit: string;
  isPrimary?: boolean;
  isDisabled?: boolean;
  /** For a form that a click has just opened. */
  takesFocus?: boolean;
  /** Gets no reason if the field is blank. If it throws, the form shows the error and keeps the text. */
  onSubmit(reason: string | undefined): Promise<unknown>;
  /** Called on Escape. */
  onClose?(): void;
  /** Further buttons, after its own. */
  children?: ComponentChildren;
}

/** Asks for an optional reason, which Enter submits. */
export function Reason(props: Props): VNode {
  const { draft, label, placeholder = label, submit, isPrimary, isDisabled, takesFocus, onSubmit, onClose } = props;
  const [reason, setReason, clear] = useDraft(draft, '');
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (takesFocus) field.current?.focus();
  }, [takesFocus]);
  const send = useAction(async () => {
    await onSubmit(reason.trim() || undefined);
    clear();
  });
  return (
    <form
      class="reason-form"
      onSubmit={(event) => {
        event.preventDefault();
        void send.run();
      }}
    >
      <input
        ref={field}
        aria-label={label}
        placeholder={placeholder}
        maxLength={LIMITS.reasonChars}
        value={reason}
        onInput={({ currentTarget }) => setReason(currentTarget.value)}
        onKeyDown={({ key }) => key === 'Escape' && onClose?.()}
      />
      <button type="submit" class={isPrimary ? 'primary' : undefined} disabled={isDisabled || send.isBusy}>
        {submit}
      </button>
      {props.children}
      <Problem error={send.error} />
    </form>
  );
}
