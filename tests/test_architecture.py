import re
from pathlib import Path

import sb3_foodcollector

PACKAGE = Path(sb3_foodcollector.__file__).parent
# Each may import only those of the rows below its own.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"studies"},
    {"zoo"},
    {"evaluation", "export"},
    {"loading"},
    {"ppo_transformer", "ppo_dash", "sac_hybrid"},
    {"common"},
    {"networks", "envs"},
    {"spaces", "bit_grids", "validation", "yaml_files"},
]
KNOW_NO_ENV = {"loading", "ppo_transformer", "ppo_dash", "sac_hybrid", "common"}


def test_imports_run_one_way_and_no_algorithm_knows_an_env():
    depth = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = Path(path.relative_to(PACKAGE).parts[0]).stem
        imported = set(re.findall(r"(?:from|import) sb3_foodcollector\.(\w+)", path.read_text(encoding="utf-8"))) - {
            own
        }
        assert all(depth[name] > depth[own] for name in imported), path
        assert not (own in KNOW_NO_ENV and "envs" in imported), path
