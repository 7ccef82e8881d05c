"""The stand-in as an executable: ``sb3-foodcollector-player``."""

import argparse
from collections.abc import Sequence
from functools import partial

from sb3_foodcollector.envs.unity import protocol
from sb3_foodcollector.envs.unity.standin.encoding import Dialect
from sb3_foodcollector.envs.unity.standin.player import StandIn
from sb3_foodcollector.envs.unity.standin.quirks import FAULTS, QUIRKS, Quirky
from sb3_foodcollector.envs.unity.standin.scene import Scene
from sb3_foodcollector.envs.unity.standin.small_scenes import Cards, Medley, Reach
from sb3_foodcollector.envs.unity.standin.tower import Tower


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("sb3-foodcollector-player", description="A stand-in for a Unity player.")
    add = parser.add_argument
    add(protocol.PORT_ARGUMENT, dest="port", type=int, default=protocol.EDITOR_PORT, help="default: the Editor's")
    add("--scene", choices=["food", "reach", "reach-staggered", "cards", "medley", "tower"], default="food")
    add("--recording", metavar="FILE.demo", help="replay this instead of a scene")
    add("--agents", type=int, help="in the scene; for food, in each of its four arenas")
    add("--package-version", help=f"of com.unity.ml-agents (default: {Dialect.version}; for tower, 1.0.0)")
    add("--uncompressed", action="store_true", help="send images as floats, not as PNGs")
    add("--quirk", action="append", choices=QUIRKS, default=[])
    add("--fault", choices=FAULTS)
    add("--fault-after", type=int, default=0, metavar="STEPS")
    for flag in ("-batchmode", "-nographics"):
        add(flag, action="store_true", help="as for a Unity build; changes nothing")
    add("-logFile", help="as for a Unity build; changes nothing")
    return parser


def _make_scene(options: argparse.Namespace, seed: int) -> Scene:
    size = {} if options.agents is None else {"agents": options.agents}
    scene: Scene
    # These two are imported only when they are asked for: they take seconds, and the small scenes don't.
    if options.recording:
        from sb3_foodcollector.envs.unity.standin.recording import Recording

        scene = Recording(seed, options.recording)
    elif options.scene == "food":
        from sb3_foodcollector.envs.unity.standin.food_collector import FoodCollector

        scene = FoodCollector(seed, **size)
    elif options.scene == "tower":
        scene = Tower(seed)
    else:
        makers = {"reach": Reach, "reach-staggered": partial(Reach, staggered=True), "cards": Cards, "medley": Medley}
        scene = makers[options.scene](seed, **size)  # type: ignore[operator]
    return Quirky(scene, options.quirk, options.fault, options.fault_after) if options.quirk or options.fault else scene


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    version = options.package_version or ("1.0.0" if options.scene == "tower" else Dialect.version)
    dialect = Dialect(version, compressed=not options.uncompressed)
    StandIn(partial(_make_scene, options), dialect).play(options.port)


if __name__ == "__main__":
    main()
