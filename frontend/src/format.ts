/** Numbers as the page writes them. */

export const whole = (count: number) => count.toLocaleString("en");

export function percent(share: number | null | undefined): string {
  return share == null ? "–" : `${Number(share.toPrecision(3))}%`;
}

export function counted(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export const naturally = new Intl.Collator("en", { numeric: true, sensitivity: "base" }).compare;
