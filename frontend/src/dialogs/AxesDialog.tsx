/** Putting a plot on other channels or scales, with a look at the result first. */

import { useState } from "preact/hooks";
import { act } from "../actions";
import { address } from "../api";
import { counted } from "../format";
import { Waiting, namesOn } from "../pages/parts";
import { AxesPicker, type ChosenAxes, axesQuery, usual } from "../plot/AxesPicker";
import { Plot } from "../plot/Plot";
import { go, route } from "../route";
import { useResource } from "../store";
import type { AxesPreview, Population } from "../types";
import { Dialog } from "./Dialog";

export function AxesDialog({ population: { path, plot } }: { population: Population }) {
  const [chosen, choose] = useState<ChosenAxes>();
  const place = { sample: route.value.sample, population: path };
  const first = useResource(address("axes-preview", place));
  const sample = first.data?.panel.sample;
  const other = useResource(
    chosen ? address("axes-preview", { ...place, sample, ...axesQuery(chosen) }) : null,
  );
  const { data, error } = chosen ? other : first;
  const channels = useResource(sample ? address("channels", { sample }) : null);
  const [x, y] = first.data?.panel.window.axes ?? [];
  const change = async () => {
    const { panel, revision, channelsDiffer } = data!;
    const where = { sample: panel.sample, population: path };
    const answer = await act("axes", { ...where, window: panel.window.id }, revision);
    if (answer && channelsDiffer) go({ page: "edit", ...where });
    return answer;
  };
  return (
    <Dialog
      wide
      title={`Axes of ${namesOn(plot)}`}
      verb="Change in every sample"
      disabled={!data?.isChanged}
      onSubmit={change}
    >
      <div class="axes-choice">
        <figure>
          {data ? <Plot picture={data.panel} size="large" /> : <Waiting error={error} />}
        </figure>
        <aside>
          {x && (
            <AxesPicker
              channels={channels.data ?? []}
              axes={chosen ?? [usual(x.channel), usual(y?.channel ?? "")]}
              onChoice={choose}
            />
          )}
          {data && <Effect preview={data} />}
        </aside>
      </div>
    </Dialog>
  );
}

function Effect({ preview }: { preview: AxesPreview }) {
  const { isChanged, channelsDiffer, reopened, panel } = preview;
  if (!isChanged) return <p class="soft">This is the plot as it is now, in {panel.sample}.</p>;
  if (!channelsDiffer)
    return (
      <p class="soft">
        Each gate holds the same events, but for a few on its edge, and stays as reviewed as it was.
      </p>
    );
  return (
    <>
      <p class="soft">
        These gates are only a start. Adjust them in {panel.sample}, and then learn from that for
        the other samples. The populations below stay. It can be undone.
      </p>
      {reopened > 0 && (
        <p class="warning" role="status">
          This replaces the reviewed gates of {counted(reopened, "other sample")}.
        </p>
      )}
    </>
  );
}
