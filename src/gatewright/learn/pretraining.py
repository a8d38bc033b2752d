"""Rebuilds the alignment weights from the simulator alone.

python -m gatewright.learn.pretraining
"""

import argparse
from pathlib import Path

import safetensors.numpy

from gatewright.data.extras import MissingExtraError, import_extra
from gatewright.formats.atomic import atomic_path
from gatewright.learn.nn.aligner import WEIGHTS_PATH


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the alignment weights.")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--batch-size", type=int, default=256, help="pairs of plots in a step")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS_PATH)
    options = parser.parse_args()
    try:
        import_extra("unet")
    except MissingExtraError as error:
        raise SystemExit(str(error)) from None
    from gatewright.learn.nn.aligner_training import pretrain

    def report(task: str, done: int, total: int) -> None:
        if done % 250 == 0:
            print(f"{done:,} of {total:,}: {task}", flush=True)

    weights = pretrain(options.steps, options.batch_size, options.seed, report)
    with atomic_path(options.output) as draft:
        draft.write_bytes(safetensors.numpy.save(dict(weights)))


if __name__ == "__main__":
    main()
