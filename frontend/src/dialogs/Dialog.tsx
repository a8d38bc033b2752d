/** The frame of every dialog. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Progress } from "../Messages";
import { dialog, toasts } from "../store";

interface Props {
  title: string;
  children: ComponentChildren;
  wide?: boolean;
  onClose?: () => void;
  verb?: string;
  disabled?: boolean;
  /** The dialog stays open, and shows why, if this gives null. */
  onSubmit?: () => Promise<unknown> | void;
}

export function Dialog({ title, children, wide, verb, disabled, onSubmit, onClose }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const own = useRef(dialog.peek());
  const isSubmitting = useRef(false);
  const close = () => {
    onClose?.();
    if (dialog.peek() === own.current) dialog.value = null;
  };
  useLayoutEffect(() => element.current!.showModal(), []);
  const submit = async (event: Event) => {
    event.preventDefault();
    if (isSubmitting.current) return;
    isSubmitting.current = true;
    setState({ busy: true });
    if ((await onSubmit?.()) !== null) return close();
    isSubmitting.current = false;
    setState({ error: toasts.value.at(-1)?.text });
    toasts.value = toasts.value.slice(0, -1);
  };
  return (
    <dialog ref={element} class={wide ? "wide" : undefined} aria-label={title} onClose={close}>
      <form onSubmit={submit}>
        <h1>{title}</h1>
        <div class="content">{children}</div>
        {state.error && (
          <p class="error" role="alert">
            {state.error}
          </p>
        )}
        <footer>
          <button type="button" onClick={close}>
            {verb ? "Cancel" : "Close"}
          </button>
          {verb && (
            <button class="primary" disabled={disabled || state.busy}>
              {verb}
            </button>
          )}
        </footer>
      </form>
      {/* The page's own lies behind this dialog, where Cancel cannot be pressed. */}
      {state.busy && <Progress />}
    </dialog>
  );
}
