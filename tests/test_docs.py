"""Runs the manual's commands and scripts as they are written, but with less training and fewer episodes."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_foodcollector.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TRAIN = "python -m rl_zoo3.train --algo ppo_transformer --env FoodCollector-v0"
SHORTER = {
    "-optimize": "--n-trials 1 -n 4000",
    "MiniGrid-Unlock-v0": "--eval-freq -1",
    "rl_zoo3.enjoy": "-n 2",
    "rl_zoo3.record_video": "-n 2",
    "n_players:4": "--env-kwargs file_name:\"'builds/Game.x86_64'\" --eval-freq -1",
    "evaluate": "--episodes 1",
    "record": "--steps 2",
    "study": "--check",
}
# These install, serve, take long, or need other machines or Unity's own game. .ci/run runs the README's test line.
NOT_RUN = re.compile(r"python3.14|pip install|tensorboard|dask|python benchmarks/|.*(--scheduler|ObstacleTower)")


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [re.sub(rf"(?m)^{indent}", "", text) for indent, text in found]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if not NOT_RUN.match(line)]


def run(line, monkeypatch):
    words = shlex.split(line, comments=True)
    words += shlex.split(" ".join(extra for word, extra in SHORTER.items() if word in words))
    if words[0] == "sb3-foodcollector":
        assert main(words[1:]) == 0, line
    elif words[:2] == ["python", "-c"]:
        exec(words[2], {})
    else:
        assert words[:2] == ["python", "-m"], line
        monkeypatch.setattr(sys, "argv", words[2:])
        monkeypatch.delitem(sys.modules, words[2], raising=False)
        runpy.run_module(words[2], run_name="__main__")


@pytest.fixture
def newcomer(tmp_path, monkeypatch):
    """An empty folder but for the examples and a Unity build, in which training ends after its first rollout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("MPLBACKEND", "agg")
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "tests/studies/format_1", "logs/studies/study_cartpole")
    Path("builds").mkdir()
    build = Path("builds/Game.x86_64")
    build.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m sb3_foodcollector.envs.unity.standin --scene reach "$@"\n')
    build.chmod(0o755)
    setup = BaseAlgorithm._setup_learn
    monkeypatch.setattr(BaseAlgorithm, "_setup_learn", lambda model, _, *more: setup(model, 1, *more))


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) or blocks(page, "python")], ids=lambda page: page.stem
)
def test_a_page_can_be_followed(page, newcomer, monkeypatch):
    if "FoodCollector-v0_1" in "".join(commands(page)):
        run(TRAIN, monkeypatch)
    for line in commands(page):
        run(line, monkeypatch)
    for script in blocks(page, "python"):
        if "old_env" not in script:  # The reader brings that one. test_dash_wrappers.py runs the same on a toy.
            exec(script, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_named_files_exist(page):
    text = page.read_text(encoding="utf-8")
    for name in re.findall(r"\b(?:benchmarks|examples)/[\w/.-]+\.(?:py|yml|json|csv)", text):
        assert (ROOT / name).is_file(), name
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor
