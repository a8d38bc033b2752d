import gatewright as gw


def flagged(tab):
    return [each["name"] for each in tab.look()["samples"] if each["findings"]]


def test_a_flagged_samples_gate_is_never_sure_and_accepting_it_leaves_the_flag(
    open_app, flow_model, clogged
):
    flow_model.predict(clogged, run="run")
    tab = open_app("run")
    panel, before = tab.panel("flow04", "Lymphocytes"), tab.look()["populations"][0]["flagged"]
    assert (panel["state"], panel["confidence"]) == ("flagged", 0.5)
    tab.do("accept", population="Lymphocytes", samples=["flow04"])
    panel = tab.panel("flow04", "Lymphocytes")
    assert panel["state"] == "accepted"
    assert "sample: unsteady signal" in next(gw.load_run("run").rows("flow04")).flags
    assert tab.look()["populations"][0]["flagged"] == before - 1
    assert flagged(tab) == ["flow04"]


def test_raw_files_are_checked_before_any_gate_and_after_learning(open_app, flow, clogged):
    tab = open_app(clogged)
    assert flagged(tab) == ["flow04"]
    for path in ("checks?sample=flow04", "levels"):
        assert tab.http.get(path).content.startswith(b"\x89PNG")
    assert "no sample" in tab.http.get("checks?sample=other").json()["error"]
    outline = flow.gate("flow01", "Lymphocytes").shape.vertices
    tab.draw("flow01", "", "Lymphocytes", "polygon", outline, x="FSC-A", y="SSC-A")
    tab.do("learn")
    assert flagged(tab) == ["flow04"]
    assert tab.panel("flow04", "Lymphocytes")["state"] == "flagged"
