/** The log of the review, the newest step first. */

import { address } from "../api";
import { Waiting } from "../pages/parts";
import { useResource } from "../store";
import type { Step } from "../types";
import { Dialog } from "./Dialog";

export function HistoryDialog() {
  const { data, error } = useResource<Step[]>(address("history"));
  return (
    <Dialog title="History" wide>
      {!data && <Waiting error={error} />}
      {data?.length === 0 && <p class="soft">Nothing has been changed yet.</p>}
      {data?.map(({ time, action, changes }) => (
        <div class="step">
          <time dateTime={time}>
            {new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" })}
          </time>
          <div>
            {action}
            {changes
              .filter((each) => each.former)
              .map((each) => (
                <code title={each.former}>
                  {each.name} on {each.sample} was: {each.former}
                </code>
              ))}
          </div>
        </div>
      ))}
    </Dialog>
  );
}
