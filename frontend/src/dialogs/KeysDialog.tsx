/** The keyboard shortcuts. */

import { Dialog } from "./Dialog";

const KEYS = {
  S: "On the overview: start the queue",
  A: "Accept this plot, and go to the next that awaits review",
  "→ or N": "Next sample; in the queue, skip this plot",
  "← or P": "Previous sample or plot",
  R: "Reset to the prediction",
  C: "Copy to other samples",
  W: "Copy to the whole batch",
  "Shift + arrow": "Nudge the gate",
  Delete: "Remove the vertex last clicked",
  "G, B, E, Q": "Draw a polygon, rectangle, ellipse or quadrants",
  "+, −, F": "Zoom in, zoom out, fit to this sample",
  "Ctrl + Z": "Undo",
  "Ctrl + Shift + Z": "Redo",
  Esc: "Call off a drag or a drawing, or leave the editor",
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
