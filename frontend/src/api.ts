/** Requests. Addresses are relative, so each carries the token that is in the page's own. */

import type { Reads } from "./types";

/** An address, with the type of what is there. */
export type Address<Reply> = string & { reply?: Reply };

/** No answer came, so a request may or may not have been carried out. */
export class Unreachable extends Error {}

// An action whose answer takes longer is sent again, which is harmless.
const PATIENCE_MS = 20_000;

export function address<Path extends keyof Reads>(
  path: Path,
  query: Reads[Path]["query"] = {},
): Address<Reads[Path]["reply"]> {
  const pairs = Object.entries(query).flatMap(([key, values]) =>
    [values ?? []].flat().map((value) => [key, String(value)]),
  );
  return `api/${path}?${new URLSearchParams(pairs)}`;
}

export async function request<Reply>(url: Address<Reply>, body?: object): Promise<Reply> {
  const sending = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  };
  const response = await fetch(url, sending).catch(() => null);
  const content = await response?.json().catch(() => undefined);
  if (!response || response.status === 403 || (response.ok && content === undefined))
    throw new Unreachable("Gatewright does not answer.");
  if (!response.ok) throw new Error(content?.error ?? "Gatewright failed. Its terminal says why.");
  return content;
}

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
