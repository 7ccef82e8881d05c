import argparse
import json

import pytest
import yaml

from sb3_foodcollector.studies import commands, processes


def call(add_arguments, run, *words):
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    return run(parser.parse_args([str(word) for word in words]))


class Bench:
    """Runs the two commands on a study file in a folder of its own."""

    def __init__(self, path):
        self.file, self.folder = path / "study.yml", path / "results"

    def write(self, content):
        text = content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
        self.file.write_text(text, "utf-8")
        return self.file

    def study(self, content, *options):
        options = options or ("--workers", 1)
        return call(commands.add_study_arguments, commands.run_study, self.write(content), "-f", self.folder, *options)

    def report(self, folder=None):
        out = self.folder / "report"
        call(commands.add_report_arguments, commands.run_report, folder or self.folder, "--out", out)
        return out

    def results(self):
        return {path.parent.name: json.loads(path.read_bytes()) for path in self.folder.glob("runs/*/result.json")}


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def new_bench(tmp_path_factory):
    return lambda: Bench(tmp_path_factory.mktemp("bench"))


@pytest.fixture
def trained(monkeypatch):
    """Runs train in this process, which saves each the import of torch. Lists those that were started."""
    started = []

    def run_here(folder, threads, is_abandoned):
        started.append(folder.name)
        processes._do_job(folder)

    monkeypatch.setattr(processes, "_run_process", run_here)
    return started
