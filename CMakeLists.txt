cmake_minimum_required(VERSION 3.22)
project(sandsync VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Stage a workspace into a sandbox and bring the work back")

option(SANDSYNC_BUILD_CLI "Build the sandsync command" ${PROJECT_IS_TOP_LEVEL})
option(SANDSYNC_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})

include(cmake/components.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/development.cmake)
endif()

if(SANDSYNC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
