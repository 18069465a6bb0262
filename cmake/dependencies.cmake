# How each library is found: by its CMake package, under any of the TARGETS that its packagers use,
# or else by its HEADER and LIBRARY, since Debian ships some without a package.

set(sandsync_threads_search PACKAGE Threads TARGETS Threads::Threads DEBIAN libc6-dev)
set(sandsync_zlib_search PACKAGE ZLIB TARGETS ZLIB::ZLIB DEBIAN zlib1g-dev)
set(sandsync_libcrypto_search PACKAGE OpenSSL TARGETS OpenSSL::Crypto DEBIAN libssl-dev)
set(sandsync_libcurl_search PACKAGE CURL TARGETS CURL::libcurl DEBIAN libcurl4-openssl-dev)
set(sandsync_simdjson_search PACKAGE simdjson TARGETS simdjson::simdjson DEBIAN libsimdjson-dev)
set(sandsync_asio_search PACKAGE asio TARGETS asio::asio HEADER asio.hpp DEBIAN libasio-dev)
set(sandsync_zstd_search PACKAGE zstd
    TARGETS zstd::libzstd zstd::libzstd_shared zstd::libzstd_static
    HEADER zstd.h LIBRARY zstd DEBIAN libzstd-dev)
set(sandsync_libssh2_search PACKAGE Libssh2 TARGETS Libssh2::libssh2 libssh2::libssh2
    HEADER libssh2.h LIBRARY ssh2 DEBIAN libssh2-1-dev)

function(sandsync_first_target result)
  set(${result} "" PARENT_SCOPE)
  foreach(candidate IN LISTS ARGN)
    if(TARGET ${candidate})
      set(${result} ${candidate} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Defines sandsync_found::NAME if the files are there. `library` is "" for headers alone.
function(sandsync_find_files name header library)
  find_path(SANDSYNC_${name}_INCLUDE_DIR ${header})
  if(library)
    find_library(SANDSYNC_${name}_LIBRARY ${library})
  endif()
  if(SANDSYNC_${name}_INCLUDE_DIR AND (SANDSYNC_${name}_LIBRARY OR NOT library))
    add_library(sandsync_found::${name} INTERFACE IMPORTED)
    target_include_directories(sandsync_found::${name} INTERFACE ${SANDSYNC_${name}_INCLUDE_DIR})
    target_link_libraries(sandsync_found::${name} INTERFACE ${SANDSYNC_${name}_LIBRARY})
  endif()
endfunction()

# Sets `result` to the library's target, or `problem` to a sentence. A target that the user's
# project already has comes first.
function(sandsync_find_dependency name result problem)
  cmake_parse_arguments(arg "" "PACKAGE;HEADER;LIBRARY;DEBIAN" TARGETS ${sandsync_${name}_search})
  sandsync_first_target(found ${arg_TARGETS} sandsync_found::${name})
  if(NOT found)
    find_package(${arg_PACKAGE} QUIET)
    sandsync_first_target(found ${arg_TARGETS})
  endif()
  if(NOT found AND arg_HEADER)
    sandsync_find_files(${name} ${arg_HEADER} "${arg_LIBRARY}")
    sandsync_first_target(found sandsync_found::${name})
  endif()
  set(${result} ${found} PARENT_SCOPE)
  if(found)
    set(${problem} "" PARENT_SCOPE)
  else()
    set(${problem} "sandsync needs ${name} (${arg_DEBIAN} on Debian and Ubuntu)." PARENT_SCOPE)
  endif()
endfunction()
