"""What pyproject.toml cannot say: project mapping, the `.mim` folder and the native library."""

import runpy
import shutil
from pathlib import Path

from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

PROJECTS = {
    "mmlang3d.cac": "projects/CAC/cac",
    "mmlang3d.viewsrd": "projects/ViewSRD/viewsrd",
    "mmlang3d.viewsrd.srd": "projects/ViewSRD/viewsrd/srd",
    "mmlang3d.zeroshot": "projects/ZeroShot/zeroshot",
    "mmlang3d.zeroshot.words": "projects/ZeroShot/zeroshot/words",
}
NATIVE = runpy.run_path("mmlang3d/ops/native_build.py")


class BuildWithMim(build_py):
    """Ships configs and tools where mim looks for them."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        mim = Path(self.build_lib, "mmlang3d", ".mim")
        shutil.rmtree(mim, ignore_errors=True)
        for folder in ("configs", "tools"):
            shutil.copytree(folder, mim / folder, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy("model-index.yml", mim)


class BuildUnlessEditable(build_ext):
    """A checkout compiles on first use instead, so its library never lags behind the source."""

    def finalize_options(self) -> None:
        super().finalize_options()
        if self.editable_mode:
            self.extensions = []


setup(
    packages=[*find_namespace_packages(include=["mmlang3d*"], exclude=["*__pycache__"]), *PROJECTS],
    package_dir={"mmlang3d": "mmlang3d", **PROJECTS},
    package_data={
        "mmlang3d.explorer": ["web/*"],
        "mmlang3d.language": ["*.ini"],
        "mmlang3d.ops": ["csrc/*"],
        "mmlang3d.preparation": ["*.npz"],
        "mmlang3d.visualization": ["web/*"],
        "mmlang3d.zeroshot.words": ["*.csv", "*.ini"],
        "mmlang3d.zoo": ["weights/*"],
    },
    ext_modules=[
        Extension(
            "mmlang3d.ops._native",
            sources=sorted(str(path) for path in Path("mmlang3d/ops/csrc").glob("*.cpp")),
            extra_compile_args=NATIVE["FLAGS"],
            extra_link_args=["-pthread"],
            optional=True,  # without it the ops run on their PyTorch references
        )
    ],
    cmdclass={"build_py": BuildWithMim, "build_ext": BuildUnlessEditable},
)
