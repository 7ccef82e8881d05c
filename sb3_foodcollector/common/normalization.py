"""Finds the observation statistics that a model needs, which SB3 keeps outside its file."""

import pickle
from pathlib import Path
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from sb3_foodcollector.common.saving import SelfDescribingModel


def find_normalizer(model: BaseAlgorithm, model_file: Path | None, given: Any = None) -> VecNormalize | None:
    """The ``VecNormalize`` that the model's observations went through, if they went through one.

    It is the given one, or that of the model's env, or a ``vecnormalize.pkl`` beside the model or in its zoo run.

    :param given: A ``VecNormalize``, its file, or False for none.
    """
    if given is False:
        return None
    found = given or model.get_vec_normalize_env()
    if found is None and model_file is not None and model._last_original_obs is not None:
        files = sorted(model_file.parent.glob("vecnormalize.pkl")) or sorted(
            model_file.parent.glob("*/vecnormalize.pkl")
        )
        found = files[0] if len(files) == 1 else None
    if found is None:
        if _saw_changed_observations(model):
            raise FileNotFoundError(
                "The model was trained under VecNormalize, whose statistics are not in its file. "
                "Put its vecnormalize.pkl beside it."
            )
        return None
    normalizer = found if isinstance(found, VecNormalize) else pickle.loads(Path(found).read_bytes())
    return normalizer if normalizer.norm_obs else None


def _saw_changed_observations(model: BaseAlgorithm) -> bool:
    """SB3 saves the last observation both as the policy saw it and, under ``VecNormalize``, as the env gave it."""
    seen, original = model._last_obs, model._last_original_obs
    if seen is None or original is None:
        return False
    pairs: list[tuple[Any, Any]] = (
        [(seen[key], original[key]) for key in seen] if isinstance(seen, dict) else [(seen, original)]
    )
    if isinstance(model, OnPolicyAlgorithm):  # It keeps only the first original, so only the types can be compared.
        return any(rows.dtype.kind == "f" for rows, _ in pairs)
    if isinstance(model, SelfDescribingModel):
        return any((rows != raw).any() for rows, raw in pairs)
    # A stock off-policy run keeps the step before even without VecNormalize, so differing values prove nothing.
    first = {key: rows[0] for key, rows in seen.items()} if isinstance(seen, dict) else seen[0]
    return any(rows.dtype.kind == "f" != raw.dtype.kind for rows, raw in pairs) or (
        all(rows.dtype.kind == "f" for rows, _ in pairs) and first not in model.observation_space
    )
