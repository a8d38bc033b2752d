"""The ways of placing gates, as a paper would call them."""

_NAMES = {
    "auto": "alignment with cluster tracking",
    "align": "alignment alone",
    "mixture": "cluster tracking",
    "unet": "a U-Net",
    "unito": "the UNITO method",
    "static": "the examples' average gate",
}
_ALIGNMENT = "A pretrained neural network aligns each plot with the examples' and moves their gates"
_DETAILS = {
    "auto": f"{_ALIGNMENT}; a gate that encloses a cluster also follows it, by a mixture model.",
    "align": f"{_ALIGNMENT}.",
    "mixture": f"{_ALIGNMENT}, and each gate then follows its cluster, by a mixture model.",
    "unet": "A small neural network is trained for each plot, on the examples' histograms.",
    "unito": "A neural network is trained for each gate, and gives a convex polygon.",
    "static": "The gate is the same in every sample.",
}


def method_name(method: str) -> str:
    return _NAMES.get(method, method)


def method_details(method: str) -> str:
    return _DETAILS.get(method, "")
