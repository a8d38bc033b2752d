/** Small pieces that several pages show. */

import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { naturally } from "../format";
import { Plot } from "../plot/Plot";
import { go, link, route } from "../route";
import { connected, findingsOf, overview } from "../store";
import type { Panel, Picture, Population, Status } from "../types";

// Characters of a plot's title, past which only its first population is named.
const LONGEST_TITLE = 70;

// Letters at the end of a sample's name that always show.
const KEPT_TAIL = 8;

export const STATUS_WORDS: Record<Status, string> = {
  flagged: "Check",
  open: "Unreviewed",
  accepted: "Accepted",
  edited: "Edited",
  ungated: "No gate",
};

export function population(path?: string): Population | undefined {
  return overview.value?.populations.find((each) => each.path === path);
}

export const nameOf = (path: string) => population(path)?.name ?? "All events";

export function namesOn(plot: string | null): string {
  const all = overview.value?.populations ?? [];
  const names = all.flatMap((each) => (each.plot === plot ? each.name : []));
  const listed = names.join(", ");
  const isLong = listed.length > LONGEST_TITLE && names.length > 2;
  return isLong ? `${names[0]} and ${names.length - 1} more` : listed;
}

/** Why a plot's gates are doubtful, each line naming its gates. */
export function Reasons({ panel }: { panel: Panel }) {
  return (
    <>
      {panel.flags.map((line) => (
        <p class="reasons">{line}</p>
      ))}
    </>
  );
}

/** Long names tend to differ at their ends, so it is the middle that is cut. */
export function SampleName({ sample }: { sample: string }) {
  return (
    <a class="sample-name" href={link({ page: "sample", sample })} title={`${sample}: all plots`}>
      <span>{sample.slice(0, -KEPT_TAIL)}</span>
      {sample.slice(-KEPT_TAIL)}
    </a>
  );
}

export const askedSkip = () => Math.max(Math.floor(Number(route.value.skip)) || 0, 0);

export function Badge({ panel }: { panel: Pick<Panel, "state" | "confidence"> }) {
  const isScored =
    panel.confidence !== null && (panel.state === "flagged" || panel.state === "open");
  return (
    <span class={`badge ${panel.state}`} title={isScored ? "Confidence, from 0 to 1" : undefined}>
      {isScored ? panel.confidence!.toFixed(2) : STATUS_WORDS[panel.state]}
    </span>
  );
}

export function Heading({
  title,
  detail,
  children,
}: {
  title: string;
  detail: string;
  children?: ComponentChildren;
}) {
  const tabs = { grid: "All samples", edit: "Edit", sample: "One sample" } as const;
  return (
    <div class="heading">
      <div class="titles">
        <h1>{title}</h1>
        <p title={detail}>{detail}</p>
      </div>
      {children}
      {route.value.page !== "draw" && overview.value!.populations.length > 0 && (
        <nav class="tabs">
          {(Object.keys(tabs) as (keyof typeof tabs)[]).map((page) => (
            <a href={link({ page })} aria-current={route.value.page === page}>
              {tabs[page]}
            </a>
          ))}
        </nav>
      )}
    </div>
  );
}

export function SamplePicker({ sample }: { sample: string }) {
  const names = overview.value!.samples.map((each) => each.name).sort(naturally);
  return (
    <select
      aria-label="Sample"
      value={sample}
      onChange={({ currentTarget: list }) => {
        go({ sample: list.value });
        list.blur();
      }}
    >
      {names.map((name) => (
        <option value={name}>{findingsOf(name).length ? `${name} (flagged)` : name}</option>
      ))}
    </select>
  );
}

export function Examples({ pictures, size }: { pictures: Picture[]; size: "small" | "medium" }) {
  return (
    <div class={`examples ${size}`}>
      {pictures.map((picture) => (
        <figure key={picture.sample}>
          <Plot picture={picture} size={size} />
          <figcaption title={picture.sample}>{picture.sample}</figcaption>
        </figure>
      ))}
    </div>
  );
}

/** Drawn once it is scrolled to, so that only those samples are read. */
export function PlotWhenSeen({ picture }: { picture: Picture }) {
  const place = useRef<HTMLDivElement>(null);
  const [seen, setSeen] = useState(false);
  useEffect(() => {
    const watcher = new IntersectionObserver(
      (all) => all.some((each) => each.isIntersecting) && setSeen(true),
    );
    watcher.observe(place.current!);
    return () => watcher.disconnect();
  }, []);
  return (
    <div ref={place} class={seen ? undefined : "unseen"}>
      {seen && <Plot picture={picture} size="medium" />}
    </div>
  );
}

export function Waiting({ error }: { error?: string }) {
  if (!connected.value) return null;
  return <p class={error ? "empty error" : "empty loading"}>{error ?? "Loading…"}</p>;
}
