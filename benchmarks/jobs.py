"""Every command on a study, as its arguments and as the calls that do the same from Python."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import gatewright as gw

EXPORTS = ("labels", "wsp", "gatingml", "cytobank", "fcs", "h5ad", "xlsx", "png")
# These learn from gated samples, of which a study has a few however large it is.
FEW = "fcs/s000[0-2].fcs"
ON_FEW = ("inspect", "train", "find-gates", "cross-validate", "consensus")
_ENDINGS = {"wsp": ".wsp", "cytobank": ".xml", "h5ad": ".h5ad", "xlsx": ".xlsx"}


def jobs() -> dict[str, tuple[str, Callable[[], object]]]:
    """By name. Each runs in a study's folder, which has `model` and `run`, and writes to `out`."""
    gates, run = "gates.wsp", partial(gw.load_run, "run")
    exports = {
        f"export {to}": (
            f"export run --to {to} -o out/x{_ENDINGS.get(to, '')}",
            lambda to=to: gw.export(run(), to, f"out/x{_ENDINGS.get(to, '')}"),
        )
        for to in EXPORTS
    }
    return {
        "inspect": (f"inspect {FEW}", lambda: [len(each) for each in gw.read_cohort(FEW).values()]),
        "clean": ("clean fcs -o out", lambda: gw.clean("fcs", run="out")),
        "apply": (f"apply {gates} fcs -o out", lambda: gw.apply(gates, "fcs", run="out")),
        "train": (
            f"train {FEW} --gates {gates} -o out",
            lambda: gw.train(FEW, gates=gates).save("out"),
        ),
        "predict": (
            "predict model fcs -o out",
            lambda: gw.load_model("model").predict("fcs", run="out"),
        ),
        "predict again": (
            "predict model fcs -o run",
            lambda: gw.load_model("model").predict("fcs", run="run"),
        ),
        "suggest": (
            "suggest fcs --model one",
            lambda: gw.suggest("fcs", model=gw.load_model("one")),
        ),
        "evaluate": (f"evaluate run --truth {gates}", lambda: gw.evaluate(run(), truth=gates)),
        "table": (
            "table run --measure median:* -o out/t.csv",
            lambda: gw.table(run(), "median:*").save("out/t.csv"),
        ),
        "compare": (
            "compare run --metadata sheet.csv --by group -o out/p.csv",
            lambda: gw.compare(run(), sheet="sheet.csv", by="group").save("out/p.csv"),
        ),
        "report": ("report run -o out/r.html", lambda: gw.report(run(), "out/r.html")),
        **exports,
        "find-gates": (
            f"find-gates {FEW} --gates {gates} --target CD8 -o out",
            lambda: gw.save_search(gw.find_gates(FEW, gates=gates, target="CD8"), "out"),
        ),
        "cross-validate": (
            f"cross-validate {FEW} --gates {gates}",
            lambda: gw.cross_validate(FEW, gates=gates),
        ),
        "consensus": (
            f"consensus {FEW} --gates {gates} --gates run -o out",
            lambda: gw.consensus(FEW, gates=[gates, "run"]).save("out"),
        ),
    }


def prepare(folder: Path) -> None:
    """Add the models and the run to a study."""
    files = sorted(folder.glob(FEW))
    gw.train(files[0], gates=folder / "gates.wsp").save(folder / "one")
    model = gw.train(files, gates=folder / "gates.wsp")
    model.save(folder / "model")
    model.predict(folder / "fcs", run=folder / "run")
