# One header-only target for each part, so that a user links only what they include.

function(sandsync_component name include_dir)
  add_library(sandsync_${name} INTERFACE)
  add_library(sandsync::${name} ALIAS sandsync_${name})
  target_compile_features(sandsync_${name} INTERFACE cxx_std_20)
  target_include_directories(sandsync_${name} INTERFACE
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${include_dir}>)
  target_link_libraries(sandsync_${name} INTERFACE ${ARGN})
endfunction()

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(CURL REQUIRED)
find_package(simdjson REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(libssh2 REQUIRED IMPORTED_TARGET libssh2)

sandsync_component(protocol include)
sandsync_component(core include sandsync::protocol Threads::Threads ZLIB::ZLIB OpenSSL::Crypto
                   PkgConfig::zstd)
sandsync_component(json include sandsync::core simdjson::simdjson)
sandsync_component(async include sandsync::core)
sandsync_component(toolkit include sandsync::json)
sandsync_component(ssh adapters/ssh/include sandsync::core PkgConfig::libssh2)
sandsync_component(curl adapters/curl/include sandsync::core CURL::libcurl)
sandsync_component(store adapters/store/include sandsync::curl)
sandsync_component(http adapters/http/include sandsync::curl sandsync::json)
