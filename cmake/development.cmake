# Settings for this project's own programs. None of them reaches a consumer.

set(SANDSYNC_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(SANDSYNC_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(SANDSYNC_CCACHE ccache)
if(SANDSYNC_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${SANDSYNC_CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlaps inside std::string's own operator+ when it optimises.
  add_compile_options(-Wno-restrict)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Clang 19 reports a deprecated call inside libstdc++ 12's own stable_sort. GCC still checks ours.
  add_compile_options(-Wno-deprecated-declarations)
  # So that -Wconversion means what it does in GCC.
  add_compile_options(-Wno-sign-conversion)
  # Asio 1.22 does not detect the coroutines of a recent Clang.
  add_compile_definitions(ASIO_HAS_CO_AWAIT=1 ASIO_HAS_STD_COROUTINE=1)
endif()
if(SANDSYNC_WERROR)
  add_compile_options(-Werror)
endif()
if(SANDSYNC_SANITIZE)
  add_compile_options(-fsanitize=${SANDSYNC_SANITIZE} -fno-sanitize-recover=all)
  # That check opens a pipe, and so raises false alarms in the tests that run out of descriptors.
  add_compile_options(-fno-sanitize=vptr)
  add_link_options(-fsanitize=${SANDSYNC_SANITIZE})
endif()
