"""The entailment model, fetched once, so that no test depends on when it arrives."""


def pytest_sessionstart():
    import subprocess
    import sys

    from memsteward_syncd.models.judging import entailment

    if not entailment.model_folder().exists():
        subprocess.run([sys.executable, "-m", entailment.__name__], check=True)
