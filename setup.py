"""The one step of the build that pyproject.toml cannot declare: compiling kernels, so that a first run need not."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Command, setup
from setuptools.command.build import build

PREBUILT = Path("grape/kernels/prebuilt")


class BuildKernels(Command):
    """Runs grape.tools.prebuilding. The methods are those of setuptools' protocol for a step of the build."""

    editable_mode = False  # setuptools sets it

    def initialize_options(self) -> None:
        self.build_lib = ""

    def finalize_options(self) -> None:
        self.build_lib = self.get_finalized_command("build_py").build_lib

    def run(self) -> None:
        target = PREBUILT if self.editable_mode else self.build_lib / PREBUILT
        with tempfile.TemporaryDirectory() as folder:
            self._link_as_installed(Path(folder))
            # Python searches the working folder first, and so finds these packages before any that are installed.
            command = [sys.executable, "-B", "-m", "grape.tools.prebuilding", target.resolve()]
            subprocess.run(command, cwd=folder, check=True)

    def get_source_files(self) -> list[str]:
        return []

    def get_outputs(self) -> list[str]:
        return [str(path) for path in Path(self.build_lib, PREBUILT).rglob("*.kernel")]

    def get_output_mapping(self) -> dict[str, str]:
        return {}

    def _link_as_installed(self, folder: Path) -> None:
        """The packages under their installed names, and the metadata with their entry points."""
        for name, source in self.distribution.package_dir.items():
            (folder / name).symlink_to(Path(source).resolve())
        self.run_command("egg_info")
        metadata = Path(self.get_finalized_command("egg_info").egg_info)
        (folder / metadata.name).symlink_to(metadata.resolve())


class Build(build):
    sub_commands = [*build.sub_commands, ("build_kernels", lambda _: os.environ.get("GRAPE_PREBUILD") != "0")]  # noqa: RUF012


setup(cmdclass={"build": Build, "build_kernels": BuildKernels})
