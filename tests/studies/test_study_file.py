import codecs
from pathlib import Path

import pytest
import torch as th

from sb3_foodcollector.studies.comparisons import fewest_seeds
from sb3_foodcollector.studies.study_file import read_study
from sb3_foodcollector.zoo import hyperparameters

CARTPOLE = "env: CartPole-v1\n"
STUDY = f"""\
{CARTPOLE}title: Größe
seeds: [3, 7]
hyperparams:
  n_timesteps: 1e6
  policy_kwargs: {{window: 2, n_heads: 2}}
arms:
  slow:
    hyperparams:
      learning_rate: 5e-5
      policy_kwargs: {{window: 3}}
"""


@pytest.mark.parametrize(
    "content",
    [
        STUDY.encode(),
        codecs.BOM_UTF8 + STUDY.replace("\n", "\r\n").encode(),
        STUDY.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["plain", "BOM and CRLF", "UTF-16"],
)
def test_a_file_is_read_as_people_save_it(bench, content):
    bench.file.write_bytes(content)
    study = read_study(bench.file)
    first, second = study.runs.values()
    assert (study.outline.title, first.seed, second.seed) == ("Größe", 3, 7)
    assert first.hyperparams["learning_rate"] == 0.00005
    assert first.hyperparams["n_timesteps"] == 1_000_000
    assert first.hyperparams["policy_kwargs"] == {"window": 3, "n_heads": 2}


@pytest.mark.parametrize(
    ("lines", "wrong", "right"),
    [
        ("seed: 3\narms: {a: }", "seed", "seeds"),
        ("arms: {a: , b: {hyperparam: {}}}", "hyperparam", "hyperparams"),
        ("arms: {a: , b: {algo: ppo_transfomer}}", "ppo_transfomer", "ppo_transformer"),
        ("arms: {a: , b: {env: CartPol-v1}}", "CartPol", "CartPole"),
        ("arms: {a: , b: {hyperparams: {learning_rat: 1}}}", "learning_rat", "learning_rate"),
        ("arms: {a: , b: {algo: ppo, hyperparams: {gama: 1}}}", "gama", "gamma"),
        ("arms: {a: , b: {hyperparams: {policy_kwargs: {windw: 1}}}}", "windw", "window"),
        ("arms: {a: , b: {algo: ppo, hyperparams: {policy_kwargs: {net_ach: [8]}}}}", "net_ach", "net_arch"),
        ("arms: {a: , b: {hyperparams: {env_kwargs: {render_mod: null}}}}", "render_mod", "render_mode"),
        ("arms: {a: , b: {env: FoodCollector-v0, hyperparams: {env_kwargs: {n_fod: 1}}}}", "n_fod", "n_food"),
        ("arms: {a: , b: {evaluation: {episode: 1}}}", "episode", "episodes"),
        ("arms: {a: , b: {evaluation: {env_kwargs: {render_mod: null}}}}", "render_mod", "render_mode"),
        ("arms: {a: , b: }\nquestions: {q: {referense: a}}", "referense", "reference"),
        ("arms: {base: , b: }\nquestions: {q: {reference: bas}}", "bas", "base"),
        ("arms: {a: , b: }\nquestions: {q: {figures: [j_mean]}}", "j_mean", "J_mean"),
    ],
)
def test_a_misspelt_name_is_refused_with_the_nearest_before_any_training(bench, trained, lines, wrong, right):
    with pytest.raises(ValueError, match=f"['`]{wrong}['`].*Did you mean:? ['`]{right}['`]"):
        bench.study(CARTPOLE + lines)
    assert trained == []
    assert not (bench.folder / "study.json").exists()


BOMB = "".join(f"    a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("seeds: 3", "has no arms"),
        ("arms: [a, b]", "arms must hold indented lines"),
        ("arms: {off: }", "Put it in quotes"),
        ('arms: {"a\\nb": }', "one line"),
        ("arms: {a: }\nseeds: [1, 1]", "a seed twice"),
        ("arms: {a: }\nseeds: [-1]", "A seed must be a whole number from 0"),
        ("arms: {a: }\nseeds: 1e9", "from 1 to 100"),
        ("arms: {a: }\nreturns: [many]", "must be a number"),
        ("arms: {a: }\nquestions: {q: }", "compares nothing"),
        ("arms: {a: {hyperparams: {n_timesteps: '1,000'}}}", "Arm 'a': n_timesteps must be a number"),
        ("arms: {a: {hyperparams: {env_kwargs: {day: 2020-01-01}}}}", "put it in quotes"),
        ("arms: {a: {hyperparams: {env_kwargs: {editor: true}}}}", "Give a build"),
        ("arms: {a: {env: FoodCollector-v0, hyperparams: {policy_kwargs: [1]}}}", "must hold lines"),
        ("arms: {a: {preset: nothing}}", "has no option 'nothing'"),
        (f"arms: {{a: }}\nhyperparams:\n  env_kwargs:\n    a0: &a0 [1]\n{BOMB}", "exceed the limit"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(bench, lines, message):
    with pytest.raises(ValueError, match=message):
        read_study(bench.write(CARTPOLE + lines))


def ids(bench, text):
    return set(read_study(bench.write(text)).runs)


@pytest.mark.parametrize(
    "changed",
    [
        STUDY.replace("5e-5", "6e-5"),
        STUDY.replace("window: 3", "window: 4"),
        STUDY.replace("1e6", "2e6"),
        STUDY.replace("CartPole", "Acrobot"),
        STUDY.replace("[3, 7]", "[4, 8]"),
        STUDY + "evaluation: {episodes: 3}",
        STUDY + "gym_packages: study_envs",
    ],
)
def test_a_changed_arm_has_new_runs(bench, changed):
    assert not ids(bench, STUDY) & ids(bench, changed)


def test_a_renamed_arm_keeps_its_runs(bench):
    assert ids(bench, STUDY) == ids(bench, STUDY.replace("slow", "gentle").replace("5e-5", "0.00005"))


def test_a_preset_is_found_by_name_or_path_and_its_content_counts(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(hyperparameters, "FOLDER", tmp_path)
    preset = tmp_path / "presets" / "tiny.yml"
    preset.parent.mkdir()
    preset.write_text("default: {policy: MlpPolicy, n_timesteps: 64, gamma: 0.5}")
    text = CARTPOLE + "seeds: 1\narms: {named: {preset: tiny}, by path: {preset: presets/tiny.yml}}"
    (run,) = read_study(bench.write(text)).runs.values()
    assert run.hyperparams["gamma"] == 0.5
    preset.write_text(preset.read_text().replace("0.5", "0.6"))
    assert run.id not in ids(bench, text)


def test_an_override_merges_with_a_zoo_expression(bench, tmp_path):
    entry = "default: {policy: MlpPolicy, n_timesteps: 64, policy_kwargs: dict(activation_fn=nn.ELU)}"
    (tmp_path / "zoo.yml").write_text(entry)
    text = CARTPOLE + "seeds: 1\nalgo: ppo\npreset: zoo.yml\narms: {a: {hyperparams: {policy_kwargs: {net_arch: [8]}}}}"
    (run,) = read_study(bench.write(text)).runs.values()
    assert run.hyperparams["policy_kwargs"] == {"activation_fn": th.nn.ELU, "net_arch": [8]}
    assert run.config["hyperparams"]["policy_kwargs"]["activation_fn"].endswith(".ELU")


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("examples/study*.yml")), ids=lambda p: p.name)
def test_an_example_has_enough_seeds_for_its_questions(path):
    outline = read_study(path).outline
    assert all(len(runs) >= fewest_seeds(outline.n_comparisons) for runs in outline.arms.values())
