/** The log of the review, the newest step first. */

import { address } from "../api";
import { tab } from "../memory";
import { Waiting } from "../pages/parts";
import { useResource } from "../store";
import { Dialog } from "./Dialog";

export function HistoryDialog() {
  const { data, error } = useResource(address("history", { tab }));
  return (
    <Dialog title="History" wide>
      {!data && <Waiting error={error} />}
      {data?.length === 0 && <p class="soft">Nothing has been changed yet.</p>}
      {data?.map(({ time, action, details, by }) => (
        <div class="step">
          <time dateTime={time}>
            {new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" })}
          </time>
          <div>
            <p>
              {action}
              {by && `, in ${by}`}.
            </p>
            {details.map((sentence) => (
              <p class="soft">{sentence}</p>
            ))}
          </div>
        </div>
      ))}
    </Dialog>
  );
}
