/** Asking for a population's name. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Dialog } from "./Dialog";

interface Props {
  title: string;
  verb: string;
  initial?: string;
  onName: (name: string) => Promise<unknown>;
  onClose?: () => void;
}

export function NameDialog({ title, verb, initial = "", onName, onClose }: Props) {
  const [name, setName] = useState(initial);
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    field.current!.select();
    // The rest of a double click that opened this must not take the focus, or press Cancel.
    const ignoreRepeat = (event: MouseEvent) => {
      if (event.detail < 2 || event.target === field.current) return;
      event.preventDefault();
      event.stopPropagation();
    };
    const listening = new AbortController();
    for (const type of ["mousedown", "click"] as const)
      addEventListener(type, ignoreRepeat, { capture: true, signal: listening.signal });
    return () => listening.abort();
  }, []);
  return (
    <Dialog {...{ title, verb, onClose }} disabled={!name.trim()} onSubmit={() => onName(name)}>
      <input
        ref={field}
        autofocus
        aria-label="Name"
        maxLength={200}
        value={name}
        onInput={(event) => setName(event.currentTarget.value)}
      />
    </Dialog>
  );
}
