from conan import ConanFile

# For each: what to link, and the target of its CMake package.
LIBRARIES = {
    "asio": ([], "asio::asio"),
    "libcurl": (["curl"], "CURL::libcurl"),
    "libssh2": (["ssh2"], "Libssh2::libssh2"),
    "openssl": (["crypto"], "OpenSSL::Crypto"),
    "simdjson": (["simdjson"], "simdjson::simdjson"),
    "zlib": (["z"], "ZLIB::ZLIB"),
    "zstd": (["zstd"], "zstd::libzstd"),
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
        info.system_libs, target = LIBRARIES[self.name]
        info.set_property("cmake_target_name", target)
        self.cpp_info.set_property("cmake_file_name", target.split("::")[0])
