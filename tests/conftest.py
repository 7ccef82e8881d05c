import os
from pathlib import Path

import pytest
from hypothesis import settings

# Set before torch is imported. Its threads wait by spinning, which makes tiny networks crawl on a busy machine.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference material beside the project. Users don't have it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference material in ../shared")
    return folder
