import re
from pathlib import Path
from typing import Any

from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeDeps, CMakeToolchain, cmake_layout
from conan.tools.files import copy, load

from conan import ConanFile

OPTIONAL_COMPONENTS = ["json", "async", "toolkit", "ssh", "store", "http"]
OPTIONS = ["separate_compilation", *(f"with_{name}" for name in OPTIONAL_COMPONENTS)]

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


class Sandsync(ConanFile):  # type: ignore[misc]  # Conan has no annotations
    name = "sandsync"
    description = "Stage a workspace into a sandbox and bring the work back"
    topics = ("sandbox", "sync", "header-only")
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    options: Any = {name: [True, False] for name in OPTIONS}
    default_options = {name: False for name in OPTIONS}
    no_copy_source = True

    def set_version(self) -> None:
        project = load(self, Path(self.recipe_folder).parent / "CMakeLists.txt")
        self.version = re.findall(r"project\(sandsync VERSION (\S+)", project)[0]

    def export(self) -> None:
        copy(self, "cmake/components.cmake", Path(self.recipe_folder).parent, self.export_folder)

    def export_sources(self) -> None:
        root = Path(self.recipe_folder).parent
        for pattern in ["CMakeLists.txt", "cmake/*", "include/*", "adapters/*"]:
            copy(self, pattern, root, self.export_sources_folder)

    def _table(self, column: str) -> dict[str, list[str]]:
        """For each component, what cmake/components.cmake lists as its `uses` or `sources`."""
        here = Path(self.recipe_folder)
        root = here if (here / "cmake").is_dir() else here.parent  # in the cache, or in a checkout
        text = load(self, root / "cmake/components.cmake")
        rows = re.findall(rf'set\(sandsync_(\w+)_{column}\s+"?([^")]*)"?\)', text)
        return {name: words.split() for name, words in rows}

    def _components(self) -> dict[str, list[str]]:
        """What each component uses, for those that the options call for."""
        uses = self._table("uses")
        pending = [name for name in OPTIONAL_COMPONENTS if self.options.get_safe(f"with_{name}")]
        pending.append("core")
        components = {}
        while pending:
            name = pending.pop()
            components[name] = uses[name]
            pending += [used for used in components[name] if used in uses]
        return components

    def _libraries(self) -> list[str]:
        """The components that have a static library."""
        sources = self._table("sources") if self.options.separate_compilation else {}
        return [name for name in self._components() if name in sources]

    def configure(self) -> None:
        if self.options.separate_compilation:
            self.package_type = "static-library"

    def requirements(self) -> None:
        for library in sorted(set().union(*self._components().values()) & LIBRARIES.keys()):
            package, _, versions = LIBRARIES[library]
            self.requires(f"{package}/[{versions}]", transitive_headers=True)

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def package_id(self) -> None:
        if not self.info.options.separate_compilation:
            self.info.clear()

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        if self._libraries():
            toolchain = CMakeToolchain(self)
            toolchain.cache_variables["SANDSYNC_COMPONENTS"] = ";".join(self._components())
            for part in ["BUILD_CLI", "BUILD_TESTS", "INSTALL"]:
                toolchain.cache_variables[f"SANDSYNC_{part}"] = False
            toolchain.generate()
            CMakeDeps(self).generate()

    def build(self) -> None:
        if self._libraries():
            cmake = CMake(self)
            cmake.configure()
            cmake.build(target=[f"sandsync_{name}_library" for name in self._libraries()])

    def package(self) -> None:
        # Every header-only choice of options has the same package id, so each header is packaged.
        source, package = Path(self.source_folder), Path(self.package_folder)
        for headers in [source / "include", *source.glob("adapters/*/include")]:
            copy(self, "*", headers, package / "include")
        copy(self, "*libsandsync_*.a", self.build_folder, package / "lib", keep_path=False)

    def package_info(self) -> None:
        for name, uses in self._components().items():
            component = self.cpp_info.components[name]
            component.bindirs = []
            component.libs = [f"sandsync_{name}"] if name in self._libraries() else []
            component.libdirs = ["lib"] if component.libs else []
            if self.options.separate_compilation:
                component.defines = ["SANDSYNC_SEPARATE_COMPILATION"]
                component.set_property("cmake_target_aliases", [f"sandsync::{name}_compiled"])
            for used in uses:
                if used == "threads":
                    component.system_libs.append("pthread")
                elif used in LIBRARIES:
                    component.requires.append("::".join(LIBRARIES[used][:2]))
                else:
                    component.requires.append(used)
