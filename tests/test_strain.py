"""The product under other processes, odd installs and a full disk."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import pytest

import bayesgraph as bg
from tests.support.networks import standard

ROOT = Path(__file__).parent.parent


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn", "joblib"])
def test_worker_processes_get_the_parents_answers(method):
    net = standard("alarm")
    frames = [net.sample(20_000, seed=seed).iloc[:, ::2] for seed in range(2)]
    serial = [net.log_likelihood(frame) for frame in frames]  # threads have run before the fork
    if method == "joblib":
        found = joblib.Parallel(2)(joblib.delayed(net.log_likelihood)(frame) for frame in frames)
    else:
        with multiprocessing.get_context(method).Pool(2) as pool:
            found = pool.map_async(net.log_likelihood, frames).get(200)
    assert found == serial


@pytest.mark.parametrize("cache", ["writable", "none"])
def test_two_first_runs_at_once_from_a_read_only_folder_with_an_awkward_name(tmp_path, cache):
    site = tmp_path / "mes modèles"
    shutil.copytree(ROOT / "bayesgraph", site / "bayesgraph", ignore=lambda *_: ["__pycache__"])
    shutil.copytree(ROOT / "models", site / "bayesgraph" / "models")
    # A file in the place of each cache folder stops even root from writing there.
    for package in site.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if cache == "writable" else home.touch()
    code = """import bayesgraph as bg
from bayesgraph.engine.kernels.forward_sampling import cumulate
cumulate.compiled
print(bg.__file__, bg.example("asia").sample(1, do={"lung": "no"})["lung"][0])"""
    environment = {**os.environ, "HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    environment.pop("NUMBA_CACHE_DIR", None)

    def start():
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen([sys.executable, "-c", code], cwd=site, env=environment, **pipes)

    printed = [process.communicate() for process in [start(), start()]]
    assert all(str(site) in out and out.endswith(" no\n") for out, _ in printed), printed
    assert any("compiling for this machine" in errors for _, errors in printed)
    if cache == "writable":
        assert start().communicate()[1] == ""


@pytest.mark.parametrize("name", ["net.yaml", "net.bif", "net.svg"])
def test_a_full_disk_leaves_the_old_file_whole(tmp_path, name):
    resource = pytest.importorskip("resource")
    (tmp_path / name).write_text("old")
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "bayesgraph",
            "draw" if "svg" in name else "convert",
            "asia",
            name,
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    assert done.returncode == 2 and done.stderr.splitlines()[-1].endswith("File too large")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_every_public_name_loads_and_has_a_docstring():
    for module in bg, bg.companion:
        assert len(module.__all__) > 20
        assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []
