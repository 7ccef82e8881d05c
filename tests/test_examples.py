import runpy
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for script, argument, expected in [
        ("train_and_evaluate.py", "1", "J_mean"),
        ("play.py", "food_collector.zip", "Returns: ["),
        ("any_gymnasium_env.py", "1", "Mean return"),
    ]:
        monkeypatch.setattr(sys, "argv", [script, argument])
        runpy.run_path(str(EXAMPLES / script))
        assert expected in capsys.readouterr().out
