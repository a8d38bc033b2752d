/** Choosing files, and sending them in parts that each fit in a request. */

import { useRef, useState } from "preact/hooks";
import { act } from "../actions";
import { address } from "../api";
import { useResource } from "../store";
import type { UploadPart } from "../types";

type Kind = UploadPart["kind"];

const PART_BYTES = 2 << 20;
const ACCEPTED: Record<Kind, string> = {
  control: ".fcs,.lmd",
  table: ".csv,.tsv,.txt,.xlsx,.xlsm",
};
const WORDS: Record<Kind, string> = { control: "FCS files", table: "CSV or Excel" };

function base64(part: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error("The file could not be read. Choose it again."));
    reader.readAsDataURL(part);
  });
}

/** The number that the server knows the file by, or null if it was refused. */
async function send(kind: Kind, file: File, onPart: (share: number) => void) {
  let upload: number | null = null;
  for (let offset = 0; !offset || offset < file.size; offset += PART_BYTES) {
    onPart(offset / (file.size || 1));
    const fields = { kind, name: file.name, size: file.size, upload, offset };
    const part = file.slice(offset, offset + PART_BYTES);
    const answer = await act("upload", async () => ({ ...fields, content: await base64(part) }));
    if (!answer) return null;
    upload = answer.upload as number | null;
  }
  return upload;
}

interface Props {
  kind: Kind;
  words: string;
  onUploaded: (uploads: number[]) => unknown;
}

export function UploadButton({ kind, words, onUploaded }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const [state, setState] = useState("");
  const limits = useResource(address("upload-limits")).data;
  const take = async () => {
    const [files, uploads] = [[...input.current!.files!], [] as number[]];
    input.current!.value = "";
    for (const file of files) {
      const show = (share: number) => setState(`${file.name}: ${Math.round(100 * share)}%`);
      const upload = await send(kind, file, show);
      if (upload !== null) uploads.push(upload);
    }
    setState("");
    if (uploads.length) onUploaded(uploads);
  };
  return (
    <span class="row">
      <button disabled={Boolean(state)} onClick={() => input.current!.click()}>
        {words}…
      </button>
      <input
        ref={input}
        hidden
        type="file"
        aria-label={words}
        accept={ACCEPTED[kind]}
        multiple={kind === "control"}
        onChange={take}
      />
      <span class="soft">{state || (limits && `${WORDS[kind]}, up to ${limits[kind]} MB`)}</span>
    </span>
  );
}
