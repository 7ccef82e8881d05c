"""From a trial's parameters to a constructor's options."""

from typing import Any


def as_options(sampled_params: dict[str, Any], *policy_options: str) -> dict[str, Any]:
    """``one_minus_gamma`` is what a trial samples, since a log scale suits it."""
    options = dict(sampled_params)
    options["gamma"] = 1 - options.pop("one_minus_gamma")
    options["policy_kwargs"] = {name: options.pop(name) for name in policy_options if name in options}
    return options
