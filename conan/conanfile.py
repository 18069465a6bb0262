import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy, load

OPTIONAL_COMPONENTS = ["json", "async", "toolkit", "ssh", "store", "http"]

# For each library of cmake/components.cmake: its package, the component to link, and the versions.
LIBRARIES = {
    "asio": ("asio", "asio", ">=1.22 <2"),
    "libcrypto": ("openssl", "crypto", ">=3 <4"),
    "libcurl": ("libcurl", "libcurl", ">=7.88 <9"),
    "libssh2": ("libssh2", "libssh2", ">=1.10 <2"),
    "simdjson": ("simdjson", "simdjson", ">=3 <5"),
    "zlib": ("zlib", "zlib", ">=1.2.11 <2"),
    "zstd": ("zstd", "zstd", ">=1.5 <2"),
}


class Sandsync(ConanFile):
    name = "sandsync"
    description = "Stage a workspace into a sandbox and bring the work back"
    topics = ("sandbox", "sync", "header-only")
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    options = {f"with_{name}": [True, False] for name in OPTIONAL_COMPONENTS}
    default_options = {f"with_{name}": False for name in OPTIONAL_COMPONENTS}
    no_copy_source = True

    def set_version(self):
        project = load(self, Path(self.recipe_folder).parent / "CMakeLists.txt")
        self.version = re.search(r"project\(sandsync VERSION (\S+)", project)[1]

    def export(self):
        copy(self, "cmake/components.cmake", Path(self.recipe_folder).parent, self.export_folder)

    def export_sources(self):
        # Every choice of options has the same package id, so the package holds every header.
        root = Path(self.recipe_folder).parent
        for headers in [root / "include", *root.glob("adapters/*/include")]:
            copy(self, "*.hpp", str(headers), self.export_sources_folder)

    def _components(self):
        """What each component uses, for those that the options call for."""
        here = Path(self.recipe_folder)
        root = here if (here / "cmake").is_dir() else here.parent  # in the cache, or in a checkout
        table = load(self, root / "cmake/components.cmake")
        uses = dict(re.findall(r'set\(sandsync_(\w+)_uses "?(.*?)"?\)', table))
        pending = [name for name in OPTIONAL_COMPONENTS if self.options.get_safe(f"with_{name}")]
        pending.append("core")
        components = {}
        while pending:
            name = pending.pop()
            components[name] = uses[name].split()
            pending += [used for used in components[name] if used in uses]
        return components

    def requirements(self):
        for library in sorted(set().union(*self._components().values()) & LIBRARIES.keys()):
            package, _, versions = LIBRARIES[library]
            self.requires(f"{package}/[{versions}]")

    def validate(self):
        check_min_cppstd(self, 20)

    def package_id(self):
        self.info.clear()

    def package(self):
        copy(self, "*.hpp", self.source_folder, str(Path(self.package_folder) / "include"))

    def package_info(self):
        for name, uses in self._components().items():
            component = self.cpp_info.components[name]
            component.bindirs = []
            component.libdirs = []
            for used in uses:
                if used == "threads":
                    component.system_libs.append("pthread")
                elif used in LIBRARIES:
                    component.requires.append("::".join(LIBRARIES[used][:2]))
                else:
                    component.requires.append(used)
