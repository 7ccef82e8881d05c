"""What the Unity benchmarks share. It also has to import in the environment of stock ``mlagents-envs``."""

import shutil
import sysconfig

PLAYER = shutil.which("sb3-foodcollector-player", path=sysconfig.get_path("scripts"))

# Unity's client listens on every interface, so it gets a network of its own that has only loopback (Linux).
LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def train_command(python, env_id, folder, seed, *arguments, algo="ppo_transformer", **env_kwargs):
    """The zoo's own command, on the stand-in."""
    command = [python, "-m", "rl_zoo3.train", "--algo", algo, "--env", env_id, "-f", folder, "--seed", seed, *arguments]
    options = [f"{name}:{value!r}" for name, value in {"file_name": PLAYER, **env_kwargs}.items()]
    return [*map(str, command), "--env-kwargs", *options]
