/** Line icons on a grid of 16. */

const PATHS = {
  pointer: "M4 2.5l8.5 5.5-4 1-2 4z",
  polygon: "M2.5 10l2-6.5 7-1 2 6.5-5 4.5z",
  rectangle: "M2.5 4h11v8h-11z",
  ellipse: "M2 8a6 4.2 0 1 0 12 0a6 4.2 0 1 0-12 0",
  quadrant: "M2.5 2.5h11v11h-11zM8 2.5v11M2.5 8h11",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  undo: "M5.5 3l-3 3 3 3M2.5 6h7a3.5 3.5 0 0 1 0 7h-3",
  redo: "M10.5 3l3 3-3 3M13.5 6h-7a3.5 3.5 0 0 0 0 7h3",
  check: "M3 8.5l3.3 3.3 6.7-7.3",
  left: "M10 3.5l-4.5 4.5 4.5 4.5",
  right: "M6 3.5l4.5 4.5-4.5 4.5",
  download: "M8 2.5v8M4.5 7.5l3.5 3.2 3.5-3.2M3 13.5h10",
  learn: "M8 2l1.5 4.5 4.5 1.5-4.5 1.5-1.5 4.5-1.5-4.5-4.5-1.5 4.5-1.5z",
};

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
