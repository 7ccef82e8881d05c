"""Registers sb3_foodcollector with rl-zoo3 once, and only if, a program imports rl-zoo3.

The zoo has no plug-in point. A ``.pth`` file imports this module when Python starts, so it imports next to nothing.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _ZooFinder:
    """Leaves the finding to the other finders, and adds the registration to the end of the zoo's own import."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "rl_zoo3":
            return None
        specs = (finder.find_spec(name, None) for finder in sys.meta_path if not isinstance(finder, _ZooFinder))
        spec = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            import_zoo = spec.loader.exec_module

            def import_and_register(module: ModuleType) -> None:
                import_zoo(module)
                _register()

            spec.loader.exec_module = import_and_register  # type: ignore[method-assign]
        return spec


def _register() -> None:
    try:
        from sb3_foodcollector import register

        register()
    except Exception as error:  # The zoo has to go on working without us.
        import warnings

        warnings.warn(f"sb3_foodcollector could not register with rl-zoo3: {error!r}", stacklevel=1)


sys.meta_path.insert(0, _ZooFinder())
