find_package(Boost REQUIRED COMPONENTS unit_test_framework)
find_package(Threads REQUIRED)

# Tests wait on processes and disks, so optimising them would only lengthen the build.
add_compile_options(-O0 -UNDEBUG)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC Boost::unit_test_framework Threads::Threads)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC BOOST_TEST_DYN_LINK
                           SANDSYNC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_precompile_headers(test_main PRIVATE <boost/test/unit_test.hpp> <algorithm> <atomic> <chrono>
                          <condition_variable> <filesystem> <fstream> <functional> <future> <map>
                          <random> <set> <span> <stop_token> <thread> <variant>)

# Sources are compiled a few at a time. With -DCMAKE_UNITY_BUILD_BATCH_SIZE=1 an edit to one test
# builds in less than half the time, and a full build takes longer.
if(NOT DEFINED CACHE{CMAKE_UNITY_BUILD_BATCH_SIZE})
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 4)
endif()

# One program from every source in the folders. Long suites named after APART run beside the rest,
# and those after EXCEPT are left to the caller.
# A program with a case that lacked a tool exits with 77.
function(sandsync_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LIBRARIES;APART;EXCEPT")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_executable(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ON)
  target_precompile_headers(${name}_tests REUSE_FROM test_main)
  target_link_libraries(${name}_tests PRIVATE test_main ${arg_LIBRARIES})
  foreach(suite IN LISTS arg_APART)
    add_test(NAME ${suite} COMMAND ${name}_tests --report_level=short --run_test=${suite})
  endforeach()
  foreach(suite IN LISTS arg_APART arg_EXCEPT)
    list(APPEND rest --run_test=!${suite})
  endforeach()
  add_test(NAME ${name} COMMAND ${name}_tests --report_level=short ${rest})
  set_tests_properties(${name} ${arg_APART} PROPERTIES TIMEOUT 2400 COST 10 SKIP_RETURN_CODE 77)
endfunction()

sandsync_tests(unit FOLDERS harness protocol archive os tree json LIBRARIES sandsync::json_compiled)
sandsync_tests(transport FOLDERS shell transport LIBRARIES sandsync::core_compiled)
sandsync_tests(git FOLDERS git LIBRARIES sandsync::core_compiled EXCEPT git_recent)
# A second time, one way of moving history is enough, except in the cases that need that git.
add_test(NAME git_recent COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/git/with-recent-git $<TARGET_FILE:git_tests>
                                 --report_level=short --run_test=* --run_test=!*/*OnLocal* --run_test=git_recent)
set_tests_properties(git_recent PROPERTIES TIMEOUT 2400 COST 10 SKIP_RETURN_CODE 77)
sandsync_tests(workspace FOLDERS workspace testing LIBRARIES sandsync::core_compiled
               APART model interruptions)
sandsync_tests(revisions FOLDERS revisions watch LIBRARIES sandsync::core_compiled)
sandsync_tests(recovery FOLDERS recovery LIBRARIES sandsync::core_compiled)
sandsync_tests(places FOLDERS places LIBRARIES sandsync::core_compiled)
add_library(coarse_clock MODULE support/coarse_clock.cpp)
target_compile_options(coarse_clock PRIVATE -fno-sanitize=all)
target_link_options(coarse_clock PRIVATE -fno-sanitize=all)
add_dependencies(workspace_tests coarse_clock)
target_compile_definitions(workspace_tests PRIVATE SANDSYNC_COARSE_CLOCK="$<TARGET_FILE:coarse_clock>")
sandsync_tests(ssh FOLDERS ssh async LIBRARIES sandsync::ssh_compiled sandsync::async_compiled)
sandsync_tests(service FOLDERS store http toolkit
               LIBRARIES sandsync::store_compiled sandsync::http_compiled sandsync::toolkit_compiled)
sandsync_tests(inbound FOLDERS inbound LIBRARIES sandsync::store_compiled sandsync::toolkit_compiled)
if(SANDSYNC_BUILD_CLI)
  sandsync_tests(cli FOLDERS cli LIBRARIES sandsync::ssh_compiled)
  sandsync_tests(compat FOLDERS compat LIBRARIES sandsync::store_compiled sandsync::toolkit_compiled)
  foreach(program cli_tests compat_tests)
    add_dependencies(${program} sandsync_cli)
    target_compile_definitions(${program} PRIVATE SANDSYNC_PROGRAM_DIR="$<TARGET_FILE_DIR:sandsync_cli>")
  endforeach()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_subdirectory(compat)
if(SANDSYNC_BUILD_CLI)
  include(bindings.cmake)
endif()
add_test(NAME embedded_shell COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/scripts/embed-shell --check)
add_test(NAME public_api COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/layers/public_api.py)
add_test(NAME docs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/docs/excerpts.py)
add_test(NAME layers COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/layers/folders.py)

set(core_includes $<TARGET_PROPERTY:sandsync::core,INTERFACE_INCLUDE_DIRECTORIES>)
add_test(NAME misuse
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/misuse/check ${CMAKE_CXX_COMPILER}
                 "-I$<JOIN:$<FILTER:${core_includes},EXCLUDE,^/usr/include$>,;-I>"
         COMMAND_EXPAND_LISTS)
