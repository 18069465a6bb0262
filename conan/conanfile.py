import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy, load

# The option that turns each component on, and what the component uses.
COMPONENTS = {
    "protocol": (None, []),
    "core": (None, ["protocol", "zlib::zlib", "zstd::zstd", "openssl::crypto"]),
    "json": ("with_json", ["core", "simdjson::simdjson"]),
    "async": ("with_async", ["core", "asio::asio"]),
    "toolkit": ("with_toolkit", ["json"]),
    "ssh": ("with_ssh", ["core", "asio::asio", "libssh2::libssh2"]),
    "curl": (None, ["core", "libcurl::libcurl"]),
    "store": ("with_store", ["curl"]),
    "http": ("with_http", ["curl", "json"]),
}
OPTIONS = [option for option, _ in COMPONENTS.values() if option]

VERSIONS = {
    "asio": ">=1.22 <2",
    "libcurl": ">=7.88 <9",
    "libssh2": ">=1.10 <2",
    "openssl": ">=3 <4",
    "simdjson": ">=3 <5",
    "zlib": ">=1.2.11 <2",
    "zstd": ">=1.5 <2",
}


class Sandsync(ConanFile):
    name = "sandsync"
    description = "Stage a workspace into a sandbox and bring the work back"
    topics = ("sandbox", "sync", "header-only")
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    options = {option: [True, False] for option in OPTIONS}
    default_options = {option: False for option in OPTIONS}
    no_copy_source = True

    def set_version(self):
        project = load(self, Path(self.recipe_folder).parent / "CMakeLists.txt")
        self.version = re.search(r"project\(sandsync VERSION (\S+)", project)[1]

    def export_sources(self):
        # Every choice of options has the same package id, so the package holds every header.
        root = Path(self.recipe_folder).parent
        for headers in [root / "include", *root.glob("adapters/*/include")]:
            copy(self, "*.hpp", str(headers), self.export_sources_folder)

    def _used(self):
        """The components that the options ask for, and all that those use."""
        used = ["core"]
        for name, (option, _) in COMPONENTS.items():
            if option and self.options.get_safe(option):
                used.append(name)
        for name in used:  # grows as it goes
            used += COMPONENTS[name][1] if name in COMPONENTS else []
        return sorted(set(used))

    def requirements(self):
        for package in (name.split("::")[0] for name in self._used() if name not in COMPONENTS):
            self.requires(f"{package}/[{VERSIONS[package]}]")

    def validate(self):
        check_min_cppstd(self, 20)

    def package_id(self):
        self.info.clear()

    def package(self):
        copy(self, "*.hpp", self.source_folder, str(Path(self.package_folder) / "include"))

    def package_info(self):
        for name in (name for name in self._used() if name in COMPONENTS):
            component = self.cpp_info.components[name]
            component.requires = list(COMPONENTS[name][1])
            component.bindirs = []
            component.libdirs = []
        if self.settings.os in ("Linux", "FreeBSD"):
            self.cpp_info.components["core"].system_libs = ["pthread"]
