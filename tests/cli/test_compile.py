import pkgutil
from importlib import import_module

import bayesgraph as bg
from bayesgraph.runtime.jit import Kernel


def test_compile_reaches_every_kernel(run, monkeypatch):
    names = [own.name for own in pkgutil.walk_packages(bg.__path__, "bayesgraph.")]
    modules = [import_module(name) for name in names if not name.endswith("__main__")]
    kernels = {own for each in modules for own in vars(each).values() if isinstance(own, Kernel)}
    for kernel in kernels:
        monkeypatch.setattr(kernel, "loaded", None)
    with bg.settings(threads=1):
        assert "Everything is compiled" in run("compile")
    assert all(kernel.loaded and kernel.loaded.signatures for kernel in kernels)
