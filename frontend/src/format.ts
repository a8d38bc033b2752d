/** Numbers as the page writes them. */

export const whole = (count: number) => count.toLocaleString("en");

/** Three digits, or more where those would make "nearly all" look like all. */
export function percent(share: number | null | undefined): string {
  if (share == null) return "–";
  let digits = 3;
  while (share < 100 && Number(share.toPrecision(digits)) === 100) digits++;
  return `${Number(share.toPrecision(digits))}%`;
}

export function counted(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export const naturally = new Intl.Collator("en", { numeric: true, sensitivity: "base" }).compare;
