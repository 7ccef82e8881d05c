"""What training on a player and a model file inside one have to agree on."""

from collections.abc import Sequence


def observation_name(index: int) -> str:
    """Of a sensor's entry in a Dict observation, and of its input in a model file."""
    return f"obs_{index}"


def first_allowed(choices: Sequence[int], forbidden: list[bool], branches: Sequence[int]) -> Sequence[int]:
    """``choices``, with its branch's first allowed choice in place of each that is forbidden."""
    if True not in forbidden:
        return choices
    permitted, start = [], 0
    for choice, size in zip(choices, branches, strict=True):
        branch = forbidden[start : start + size]
        permitted.append(branch.index(False) if branch[choice] and False in branch else choice)
        start += size
    return permitted
