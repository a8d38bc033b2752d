/** What the whole page shares, and keeping it in step with the server. */

import { computed, effect, signal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ComponentChild } from "preact";
import { type Address, Unreachable, address, pause, request } from "./api";
import { memorize, recall, tab } from "./memory";
import type { Finding, Job, Overview } from "./types";

export interface Toast {
  text: string;
  isError: boolean;
}

export const overview = signal<Overview | null>(null);
export const job = signal<Job | null>(null);
export const connected = signal(true);
export const notices = signal<string[]>([]);
export const toasts = signal<Toast[]>([]);
export const dialog = signal<ComponentChild>(null);
/** Messages that stay, also through a reload, until they are dismissed. Lines by heading. */
export const pinned = signal(recall<Record<string, string[]>>("pinned") ?? {});
effect(() => memorize("pinned", pinned.value));

/** It stays the same through edits, so what is computed from it is not computed again. */
export const samples = computed(() => overview.value?.samples ?? []);
export const samplesByName = computed(() => new Map(samples.value.map((s) => [s.name, s])));
export const flaggedSamples = computed(() => samples.value.filter((s) => s.findings.length));
export const isPartlyGated = computed(() =>
  overview.value?.populations.some((each) => each.gated < samples.value.length),
);
export const sheetColumns = computed(() => [
  ...new Set(samples.value.flatMap((s) => Object.keys(s.sheet))),
]);
/** The columns in which some samples share a value, unlike one of names. */
export const groupColumns = computed(() =>
  sheetColumns.value.filter((column) => {
    const cells = samples.value.flatMap((each) => each.sheet[column] || []);
    return new Set(cells).size < cells.length;
  }),
);

/** Why a sample is flagged. Empty for a sound one. */
export const findingsOf = (sample: string): Finding[] =>
  samplesByName.value.get(sample)?.findings ?? [];

const IDLE_MS = 1500;
const BUSY_MS = 200;

export function tell(text: string, isError = false): void {
  const toast = { text, isError };
  toasts.value = [...toasts.value.filter((each) => each.text !== text).slice(-3), toast];
  setTimeout(() => dismiss(toast), isError ? 15000 : 6000);
}

export function dismiss(toast: Toast): void {
  toasts.value = toasts.value.filter((each) => each !== toast);
}

export function pin(heading: string, lines: string[] = []): void {
  pinned.value = { ...pinned.value, [heading]: lines };
}

export function unpin(heading: string): void {
  const { [heading]: _, ...others } = pinned.value;
  pinned.value = others;
}

/** Fetch whatever has changed since the page last asked. */
export async function catchUp(): Promise<void> {
  try {
    const now = await request(address("pulse", { tab, since: overview.value?.revision }));
    if (now.run && now.run.revision > (overview.value?.revision ?? -1)) {
      overview.value = { ...now.run, samples: now.run.samples ?? samples.value };
      now.news.forEach((text) => pin(text));
    }
    [connected.value, job.value] = [true, now.job];
  } catch (error) {
    if (error instanceof Unreachable) [connected.value, job.value] = [false, null];
    else tell((error as Error).message, true);
  }
}

export async function keepInStep(): Promise<never> {
  addEventListener("focus", catchUp);
  for (;;) {
    await catchUp();
    await pause(job.value ? BUSY_MS : IDLE_MS);
  }
}

const isLeaving = signal(false);

/** Do what ends on another view. Meanwhile, the one that is being left is not loaded again. */
export async function leave(how: () => Promise<void>): Promise<void> {
  isLeaving.value = true;
  await how().finally(() => (isLeaving.value = false));
}

export interface Loaded<T> {
  data?: T;
  error?: string;
}

/**
 * What `load` gives, loaded again whenever the run changes, or else whenever `also` does.
 * `key` names it, and null loads nothing.
 */
export function useLoaded<T>(
  key: string | null,
  load: () => Promise<T>,
  also?: unknown,
): Loaded<T> {
  const [got, setGot] = useState<Loaded<T> & { key?: string }>({});
  const asked = useRef<{ key: string | null; revision?: number }>({ key: null });
  if (!isLeaving.value || asked.current.key !== key)
    asked.current = { key, revision: overview.value?.revision };
  useEffect(() => {
    let wanted = true;
    if (key !== null) {
      load().then(
        (data) => wanted && setGot({ key, data }),
        (error) =>
          wanted && !(error instanceof Unreachable) && setGot({ key, error: error.message }),
      );
    }
    return () => void (wanted = false);
  }, [key, also ?? asked.current.revision, connected.value]);
  return got.key === key ? got : {};
}

/** What is at an address, fetched again whenever the run changes. */
export function useResource<T>(url: Address<T> | null): Loaded<T> {
  return useLoaded(url, () => request(url!));
}
