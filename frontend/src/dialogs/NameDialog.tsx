/** Asking for a population's name. */

import { useState } from "preact/hooks";
import { Dialog } from "./Dialog";

interface Props {
  title: string;
  verb: string;
  initial?: string;
  onName: (name: string) => Promise<unknown>;
}

export function NameDialog({ title, verb, initial = "", onName }: Props) {
  const [name, setName] = useState(initial);
  return (
    <Dialog title={title} verb={verb} disabled={!name.trim()} onSubmit={() => onName(name)}>
      <input
        autofocus
        aria-label="Name"
        maxLength={200}
        value={name}
        onInput={(event) => setName(event.currentTarget.value)}
      />
    </Dialog>
  );
}
