"""Installs each peer's newest release into Python environments under build/."""

import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"

# The peers of W1 to W5: each one's module in peers/, and the packages that it needs.
PEERS = {
    "tf": [],
    "numpy": [],
    "torch": ["torch", "torchvision"],
    "grain": ["grain"],
    "mlx": ["mlx-data"],
    "dali": ["nvidia-dali-cuda120"],
}
# They are apart so that no peer's requirements hold another at an older release.
_PACKAGES = {
    "arrays": "tensorflow-cpu pillow scikit-image scikit-learn matplotlib",
    "text": "nanobind tokenizers>=1 datasets datatrove[io] regex pyarrow zephon "
    "litdata polars torch torchvision scikit-image scikit-learn",
    "stores": "mosaicml-streaming litdata webdataset zephon",
}


def _install(folder: Path, name: str, packages: list[str], required: bool) -> None:
    marker = folder / f"installed-{name}"
    if not packages or marker.exists():
        return
    print(f"Installing into {folder}: {' '.join(packages)}", file=sys.stderr)
    # uv shares one copy of PyTorch among the environments.
    installer = ["pip"] if name == "uv" else ["uv", "pip"]
    command = [str(folder / "bin/python"), "-m", *installer, "install", "--quiet"]
    process = subprocess.run([*command, *packages], stdout=sys.stderr, check=required)
    if process.returncode == 0:
        marker.touch()


def python_of(name: str, peers: list[str] | None = None) -> str:
    """The interpreter of an environment. One of `peers` may fail to install."""
    folder = BUILD / "peers" / name
    if not (folder / "bin/python").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    _install(folder, "uv", ["uv"], required=True)
    _install(folder, name, _PACKAGES[name].split(), required=True)
    for peer in peers or []:
        _install(folder, peer, PEERS[peer], required=False)
    return str(folder / "bin/python")


def build_python_module(python: str) -> Path:
    """Adds the module to the build, and gives the folder to import it from."""
    folder = BUILD / "python"
    for arguments in (
        [
            "-S",
            BUILD.parent,
            "-B",
            BUILD,
            # The build may have found another interpreter's headers before.
            "-U_Python*",
            "-UPython_*",
            "-Unanobind*",
            "-UNB_*",
            "-DISOFEED_PYTHON=ON",
            f"-DPython_EXECUTABLE={python}",
        ],
        ["--build", BUILD, "--target", "isofeed_python"],
        ["--install", BUILD, "--component", "python", "--prefix", folder],
    ):
        subprocess.run(
            ["cmake", *map(str, arguments)], stdout=subprocess.DEVNULL, check=True
        )
    return folder
