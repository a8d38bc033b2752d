/** What a tab remembers through a reload. */

import { useState } from "preact/hooks";

// The address has the token, so nothing carries over to another start of the app.
const keyOf = (name: string) => `${location.pathname} ${name}`;

export function recall<T>(name: string): T | undefined {
  return JSON.parse(sessionStorage.getItem(keyOf(name)) ?? "null") ?? undefined;
}

export function memorize(name: string, value: unknown): void {
  sessionStorage.setItem(keyOf(name), JSON.stringify(value));
}

/** Choices that survive a reload and Back. They are stored at once, as an effect may be too late. */
export function useRemembered<T extends object>(name: string, initial: T) {
  const [choices, setChoices] = useState<T>(() => ({ ...initial, ...recall<T>(name) }));
  const change = (part: Partial<T>) =>
    setChoices((former) => {
      memorize(name, { ...former, ...part });
      return { ...former, ...part };
    });
  return [choices, change] as const;
}

/** This tab's name. It is stored only between pages, since a duplicated tab copies the storage. */
export const tab = recall<string>("tab") ?? crypto.randomUUID();
memorize("tab", null);
addEventListener("pagehide", () => memorize("tab", tab));
addEventListener("pageshow", () => memorize("tab", null));
