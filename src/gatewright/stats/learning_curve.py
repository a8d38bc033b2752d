"""Reading a learning curve: whether gating more samples by hand would help."""

import pandas as pd

from gatewright.data.wording import counted

# What a run calls a cross-validation's tables, and the examples of its held-out gates.
SCORES_TITLE = "Cross-validation"
CURVE_TITLE = "Learning curve"
OTHER_FOLDS = ("the other folds",)
# More examples are advised if they removed this share of the error, and gained this much F1.
_MIN_ERROR_REDUCTION = 0.07
_MIN_GAIN = 0.003


def nearest_size(curve: pd.DataFrame, examples: int) -> int:
    """The curve's largest number of examples that is not above this one."""
    sizes = curve["examples"]
    return int(max(sizes[sizes <= examples], default=sizes.min()))


def advice(curve: pd.DataFrame, examples: int | None = None) -> str:
    """Advice for a model of so many examples. Beyond the curve, it rests on the last step."""
    if curve["f1"].isna().all():
        return "No population has enough events to tell whether more samples would help."
    if len(curve) < 2:
        return "Too few samples are gated to tell whether more would help."
    scores = dict(zip(curve["examples"].tolist(), curve["f1"].tolist(), strict=True))
    *_, last_but_one, most = scores
    is_within = examples is not None and examples < most
    fewer = nearest_size(curve, examples or 0) if is_within else last_but_one
    before, after = scores[fewer], scores[most]
    helps = after - before > max(_MIN_ERROR_REDUCTION * (1 - before), _MIN_GAIN)
    verdict = "would probably help" if helps else "would add little"
    task = "Learning from more examples" if is_within else "Gating more samples"
    return (
        f"From {fewer} to {counted(most, 'example')}, mean F1 went from {before:.3f} to "
        f"{after:.3f}. {task} {verdict}."
    )
