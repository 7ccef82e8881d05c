"""Builds the package, with the ``.pth`` file that makes rl-zoo3 know it. The metadata is in pyproject.toml."""

from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py


class BuildWithZooHook(build_py):
    def run(self) -> None:
        super().run()
        # An editable wheel takes nothing from the build folder, only what is put where the wheel is assembled.
        root = Path(self.get_finalized_command("install").install_lib if self.editable_mode else self.build_lib)
        root.mkdir(parents=True, exist_ok=True)
        # Python reads .pth files in order of name, and this one has to follow an editable install's own.
        (root / "sb3_foodcollector_hook.pth").write_text("import sb3_foodcollector_hook\n", encoding="ascii")


setup(
    packages=[*find_packages(include=["sb3_foodcollector*"]), "sb3_foodcollector.hyperparams"],
    package_dir={"sb3_foodcollector.hyperparams": "hyperparams"},
    package_data={
        "sb3_foodcollector": ["py.typed", "pretrained.zip"],
        "sb3_foodcollector.hyperparams": ["*.yml", "presets/*.yml"],
    },
    py_modules=["sb3_foodcollector_hook"],
    cmdclass={"build_py": BuildWithZooHook},
)
