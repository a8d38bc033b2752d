/** Turning the pages of a long list. */

import { whole } from "../format";
import { Icon } from "../Icon";

interface Props {
  skip: number;
  size: number;
  total: number;
  onTurn: (skip: number) => void;
}

export function Pager({ skip, size, total, onTurn }: Props) {
  const turn = (by: number) => () => onTurn(Math.max(skip + by, 0));
  return (
    <div class="stepper pager">
      <button aria-label="Previous page" disabled={!skip} onClick={turn(-size)}>
        <Icon name="left" />
      </button>
      <span>
        {whole(skip + 1)}–{whole(Math.min(skip + size, total))} of {whole(total)}
      </span>
      <button aria-label="Next page" disabled={skip + size >= total} onClick={turn(size)}>
        <Icon name="right" />
      </button>
    </div>
  );
}
