"""Build an mmcv wheel for the installed torch, and keep it in a per-user cache."""

from __future__ import annotations

import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import deque
from pathlib import Path
from typing import IO, Any

from mmlang3d.utils.errors import SetupError
from mmlang3d.utils.files import cache_root
from mmlang3d.utils.parallel import usable_cores

from .probe import release_of, run_python

MMCV_VERSION = "2.1.0"


def describe_torch() -> dict[str, Any]:
    answer = run_python(
        "import json, torch\n"
        "from torch.utils.cpp_extension import include_paths\n"
        "print(json.dumps(dict(version=torch.__version__, includes=include_paths(),\n"
        "    abi=int(torch.compiled_with_cxx11_abi()))))"
    )
    if not answer.ok:
        raise SetupError(f"mmcv is built against torch, which does not import: {answer.text}")
    return json.loads(answer.text)


def wheel_folder(torch_info: dict[str, Any], cuda: bool) -> Path:
    """The cache folder; its name holds all that a wheel's binary compatibility depends on."""
    parts = [
        f"mmcv{MMCV_VERSION}",
        f"torch{torch_info['version']}",
        f"abi{torch_info['abi']}",
        str(sys.implementation.cache_tag),
        sysconfig.get_platform(),
        "".join(platform.libc_ver()),
        "cuda" if cuda else "cpu",
    ]
    return cache_root() / "-".join(part for part in parts if part)


def mmcv_wheel(cuda: bool = False, rebuild: bool = False) -> Path:
    """Return the cached wheel, building it first if there is none."""
    torch_info = describe_torch()
    folder = wheel_folder(torch_info, cuda)
    cached = sorted(folder.glob("mmcv-*.whl"))
    if cached and not rebuild:
        return cached[0]
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / "build.log"
    print(f"Building mmcv {MMCV_VERSION}: a few minutes on two cores. Log: {log}", flush=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, log.open("w") as stream:
        env = _build_environment(torch_info, Path(scratch), cuda)
        options = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "--verbose"]
        download = ["download", f"mmcv=={MMCV_VERSION}", "--no-binary", "mmcv", "--dest", scratch]
        _pip_with_progress([*download, *options], env, stream)
        shutil.unpack_archive(next(Path(scratch).glob("mmcv-*.tar.gz")), scratch)
        # mmcv's own flag comes last on each command line, so no variable can overrule it.
        script = Path(scratch, f"mmcv-{MMCV_VERSION}", "setup.py")
        script.write_text(script.read_text().replace("c++17", language_standard(torch_info)))
        _pip_with_progress(["wheel", str(script.parent), "-w", scratch, *options], env, stream)
        built = next(Path(scratch).glob("mmcv-*.whl"))
        return built.replace(folder / built.name)


def language_standard(torch_info: dict[str, Any]) -> str:
    """What torch's headers need."""
    return "c++20" if release_of(torch_info["version"]) >= (2, 14) else "c++17"


def _pip_with_progress(arguments: list[str], env: dict[str, str], log: IO[str]) -> None:
    """Its output goes to the ``log``, but for the count of compiled files."""
    command, recent = [sys.executable, "-m", "pip", *arguments], deque[str](maxlen=20)
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:
        for line in process.stdout or ():
            log.write(line)
            recent.append(line)
            if count := re.match(r"\s*\[(\d*0)/(\d+)\]", line):
                print(f"  compiled {count[1]} of {count[2]} files", flush=True)
    if process.returncode:
        raise SetupError(f"mmcv did not build. {log.name} ends:\n{''.join(recent)}")


def _build_environment(torch_info: dict[str, Any], scratch: Path, cuda: bool) -> dict[str, str]:
    compiler = os.environ.get("CXX", "c++")
    if not shutil.which(shlex.split(compiler)[0]):
        raise SetupError(f"mmcv needs a C++ compiler, and {compiler!r} is not on PATH.")
    env = dict(os.environ, MMCV_WITH_OPS="1", FORCE_CUDA=str(int(cuda)))
    # torch finds ninja, its parallel builder, on PATH alone.
    env["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), env.get("PATH", "")])
    env.setdefault("MAX_JOBS", str(min(usable_cores(), 8)))
    if not cuda:
        env["CUDA_VISIBLE_DEVICES"] = ""  # mmcv reaches for nvcc whenever it sees a GPU
    flags = [*shlex.split(sysconfig.get_config_var("CFLAGS") or ""), "-g0", "-O2", "-fPIC", "-w"]
    flags += _precompile_torch_header(compiler, flags, torch_info, scratch)
    env["CFLAGS"] = env["CXXFLAGS"] = shlex.join(flags)
    return env


def _precompile_torch_header(
    compiler: str, flags: list[str], torch_info: dict[str, Any], scratch: Path
) -> list[str]:
    """Flags that spare each of mmcv's 77 files from parsing torch; none if that fails."""
    header = scratch / "torch_types.h"
    header.write_text("#include <torch/types.h>\n")
    includes = [*torch_info["includes"], sysconfig.get_path("include")]
    defines = [f"-D_GLIBCXX_USE_CXX11_ABI={torch_info['abi']}"]
    command = [
        *shlex.split(compiler),
        *flags,
        *defines,
        f"-std={language_standard(torch_info)}",
        "-x",
        "c++-header",
    ]
    command += [*(f"-I{path}" for path in includes), str(header), "-o", f"{header}.gch"]
    failed = subprocess.run(command, capture_output=True).returncode
    return [] if failed else [*defines, "-include", str(header)]
