/** Requests. Addresses are relative, so each carries the token that is in the page's own. */

export type Query = Record<string, string | number>;

export class Unreachable extends Error {}

export function address(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).map(([key, value]) => [key, String(value)]);
  return `api/${path}?${new URLSearchParams(pairs)}`;
}

export async function request<T>(url: string, body?: object): Promise<T> {
  const sending = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(url, sending).catch(() => null);
  if (!response || response.status === 403) {
    throw new Unreachable("Gatewright has stopped, so this was not done. Earlier edits are saved.");
  }
  const content = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(content.error ?? "Gatewright failed. Its terminal says why.");
  return content;
}
