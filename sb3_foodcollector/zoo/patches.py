"""Every change that we make to rl-zoo3, which has no plug-in point. Runs that aren't ours are left as they are."""

from functools import cache
from typing import Any

from rl_zoo3 import exp_manager, hyperparams_opt, utils
from rl_zoo3.exp_manager import ExperimentManager

from sb3_foodcollector.envs.registry import VEC_ENV_MAKERS
from sb3_foodcollector.loading import ALGORITHMS
from sb3_foodcollector.zoo.envs import make_replay_env, make_vec_env
from sb3_foodcollector.zoo.manager import Manager
from sb3_foodcollector.zoo.search_spaces import CONVERTERS, SAMPLERS


def install() -> None:
    utils.ALGOS.update(ALGORITHMS)
    hyperparams_opt.HYPERPARAMS_SAMPLER.update(SAMPLERS)
    hyperparams_opt.HYPERPARAMS_CONVERTER.update(CONVERTERS)
    exp_manager.make_vec_env = make_vec_env  # type: ignore[assignment]
    utils.make_vec_env = make_replay_env  # type: ignore[assignment]
    ExperimentManager.__new__ = staticmethod(_new_manager)  # type: ignore[assignment]


def _new_manager(cls: type, args: Any = None, algo: str = "", env_id: str = "", *more: Any, **options: Any) -> Any:
    """``ExperimentManager(...)`` gives our subclass when the algorithm or the env is ours."""
    is_ours = algo in ALGORITHMS or env_id in VEC_ENV_MAKERS
    return object.__new__(_with_our_methods(cls) if is_ours else cls)


@cache
def _with_our_methods(cls: type) -> type:
    if cls is ExperimentManager:
        return Manager
    return cls if issubclass(cls, Manager) else type(cls.__name__, (cls, Manager), {})
