/** What lies on or beyond a plot's edges, which takes the sample's events to know. */

import { useEffect, useState } from "preact/hooks";
import { address, request } from "../api";
import type { Picture, Pile, PlotEdges } from "../types";

export interface Edged {
  piles: Pile[];
  isWidened: boolean;
}

/** For gates that have moved, and are not yet counted. */
export const unjudged = (piles: Pile[]) => piles.map((pile) => ({ ...pile, taken: {} }));

/** A picture's address with some of its query replaced, and perhaps on another route. */
export function imageWith(image: string, query: Record<string, string | number>, route?: string) {
  const [path, own] = image.replace("api/", "").split("?");
  const merged = new URLSearchParams(own);
  Object.entries(query).forEach(([key, value]) => merged.set(key, String(value)));
  return `api/${route ?? path}?${merged}`;
}

/** The picture with its piles and, if `widen`, in a window that hides none of its clusters. */
export function useEdges<P extends Picture>(picture: P, widen: boolean): P & Edged {
  const { sample, image, window, gates } = picture;
  // A training example has no parent here, since a model keeps no events.
  const parent = "parent" in picture ? String(picture.parent) : null;
  const url =
    image && parent !== null
      ? address("edges", { sample, parent, window: window.id, widen })
      : null;
  const version = JSON.stringify([image, gates.map((gate) => [gate.path, gate.points])]);
  const [got, setGot] = useState<{ url: string; version: string; edges: PlotEdges }>();
  useEffect(() => {
    let wanted = true;
    if (url) {
      request(url).then(
        (edges) => wanted && setGot({ url, version, edges }),
        () => null, // The picture fails for the same reason, and shows it.
      );
    }
    return () => void (wanted = false);
  }, [url, version]);

  const { wider = null, piles = [] } = got?.url === url ? got.edges : {};
  return {
    ...picture,
    ...(wider && image && { window: wider, image: imageWith(image, { window: wider.id }) }),
    piles: got?.version === version ? piles : unjudged(piles),
    isWidened: wider !== null,
  };
}
