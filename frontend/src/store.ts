/** What the whole page shares, and keeping it in step with the server. */

import { computed, signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import type { ComponentChild } from "preact";
import { Unreachable, address, request } from "./api";
import type { Answer, Finding, Job, Overview } from "./types";

export interface Toast {
  text: string;
  isError: boolean;
}

export const overview = signal<Overview | null>(null);
export const job = signal<Job | null>(null);
export const connected = signal(true);
export const saving = signal(0);
export const rewinding = signal(false);
export const notices = signal<string[]>([]);
export const toasts = signal<Toast[]>([]);
export const dialog = signal<ComponentChild>(null);

const findings = computed(
  () => new Map(overview.value?.samples.map((each) => [each.name, each.findings])),
);

/** Why a sample is flagged. Empty for a sound one. */
export const findingsOf = (sample: string): Finding[] => findings.value.get(sample) ?? [];

const tab = crypto.randomUUID();
const IDLE_MS = 1500;
const BUSY_MS = 120;
let lastAction: Promise<unknown> = Promise.resolve();

export function tell(text: string, isError = false): void {
  const toast = { text, isError };
  toasts.value = [...toasts.value.filter((each) => each.text !== text).slice(-3), toast];
  setTimeout(() => dismiss(toast), isError ? 15000 : 6000);
}

export function dismiss(toast: Toast): void {
  toasts.value = toasts.value.filter((each) => each !== toast);
}

async function pulse(): Promise<Job | null> {
  try {
    const now = await request<{ revision: number; job: Job | null }>(address("pulse"));
    if (now.revision !== overview.value?.revision) {
      const fresh = await request<Overview>(address("overview"));
      if (fresh.revision > (overview.value?.revision ?? -1)) overview.value = fresh;
    }
    job.value = now.job && !now.job.result && !now.job.error ? now.job : null;
    connected.value = true;
    return now.job;
  } catch (error) {
    if (error instanceof Unreachable) [connected.value, job.value] = [false, null];
    throw error;
  }
}

export async function keepInStep(): Promise<never> {
  for (;;) {
    await pulse().catch((error) => error instanceof Unreachable || tell(error.message, true));
    await pause(job.value ? BUSY_MS : IDLE_MS);
  }
}

async function outcome(number: number): Promise<Answer> {
  for (;;) {
    const latest = await pulse();
    if (latest?.number !== number) return {};
    if (latest.error) throw new Error(latest.error);
    if (latest.result) return latest.result;
    await pause(BUSY_MS);
  }
}

/**
 * Act on the run, after this tab's earlier actions. Gives null if that was refused.
 * `revision` is that of what the user was looking at.
 */
export function act(path: string, body: object | (() => object | null), revision?: number) {
  const seen = revision ?? overview.value?.revision;
  const send = async (): Promise<Answer | null> => {
    try {
      const fields = typeof body === "function" ? body() : body;
      if (!fields) return null;
      const first = await request<Answer>(address(path), { ...fields, tab, revision: seen });
      const answer = first.job ? await outcome(first.job) : first;
      if (answer.notices && answer.notices.length > 2) notices.value = answer.notices;
      else answer.notices?.forEach((notice) => tell(notice));
      return answer;
    } catch (error) {
      tell((error as Error).message, true);
      return null;
    } finally {
      await pulse().catch(() => null);
      saving.value--;
    }
  };
  saving.value++;
  rewinding.value = path === "revert" || path === "reset";
  const done = lastAction.then(send);
  lastAction = done;
  return done;
}

export function cancelJob(): void {
  request(address("cancel"), { tab, revision: 0 }).catch(() => null);
}

/** What is at an address, fetched again whenever the run changes. */
export function useResource<T>(url: string | null): { data?: T; error?: string } {
  const [got, setGot] = useState<{ url?: string; data?: T; error?: string }>({});
  const revision = overview.value?.revision;
  useEffect(() => {
    let wanted = true;
    if (url) {
      request<T>(url).then(
        (data) => wanted && setGot({ url, data }),
        (error) =>
          wanted && !(error instanceof Unreachable) && setGot({ url, error: error.message }),
      );
    }
    return () => void (wanted = false);
  }, [url, revision]);
  return got.url === url ? got : {};
}

function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
