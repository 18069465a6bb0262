from conan import ConanFile

LIBRARIES = {
    "asio": [],
    "libcurl": ["curl"],
    "libssh2": ["ssh2"],
    "openssl": ["crypto"],
    "simdjson": ["simdjson"],
    "zlib": ["z"],
    "zstd": ["zstd"],
}


class SystemLibrary(ConanFile):  # type: ignore[misc]  # Conan has no annotations
    """Stands for a library that the system provides. Export it under each name above."""

    version = "system"
    package_type = "shared-library"

    def package_info(self) -> None:
        info = self.cpp_info.components["crypto"] if self.name == "openssl" else self.cpp_info
        info.includedirs = []
        info.libdirs = []
        info.bindirs = []
        info.system_libs = LIBRARIES[self.name]
