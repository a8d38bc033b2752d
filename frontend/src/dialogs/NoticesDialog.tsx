/** More to tell than fits in a passing message. */

import { notices } from "../store";
import { Dialog } from "./Dialog";

export function NoticesDialog() {
  return (
    <Dialog title="Done, with exceptions" wide onClose={() => (notices.value = [])}>
      {notices.value.map((notice) => (
        <p>{notice}</p>
      ))}
    </Dialog>
  );
}
