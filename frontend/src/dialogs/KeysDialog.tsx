/** The keyboard shortcuts. */

import { Dialog } from "./Dialog";

const KEYS = {
  A: "Accept this plot, and go to the next unreviewed sample",
  "→ or N": "Next sample",
  "← or P": "Previous sample",
  R: "Reset to the prediction",
  C: "Copy to other samples",
  "Shift + arrow": "Nudge the gate",
  Delete: "Remove the vertex last clicked",
  "G, B, E, Q": "Draw a polygon, rectangle, ellipse or quadrants",
  "+, −, F": "Zoom in, zoom out, fit to this sample",
  "Ctrl + Z": "Undo",
  "Ctrl + Shift + Z": "Redo",
  Esc: "Call off a drag or a drawing, or go back to all samples",
};

export function KeysDialog() {
  return (
    <Dialog title="Keys">
      <dl class="keys">
        {Object.entries(KEYS).map(([key, meaning]) => (
          <>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{meaning}</dd>
          </>
        ))}
      </dl>
    </Dialog>
  );
}
