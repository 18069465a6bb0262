find_package(Boost REQUIRED COMPONENTS unit_test_framework)

# Tests wait on processes and disks, so optimising them would only lengthen the build.
add_compile_options(-O0 -UNDEBUG)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC Boost::unit_test_framework)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC BOOST_TEST_DYN_LINK
                           SANDSYNC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One program from every source in the folders, as one translation unit: the library is headers,
# so each further unit would compile it again. Long suites named after APART run beside the rest.
function(sandsync_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LIBRARIES;APART")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_executable(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${name}_tests PRIVATE test_main ${arg_LIBRARIES})
  foreach(suite IN LISTS arg_APART)
    add_test(NAME ${suite} COMMAND ${name}_tests --report_level=short --run_test=${suite})
    list(APPEND rest --run_test=!${suite})
  endforeach()
  add_test(NAME ${name} COMMAND ${name}_tests --report_level=short ${rest})
  set_tests_properties(${name} ${arg_APART} PROPERTIES TIMEOUT 1200 COST 10)
endfunction()

sandsync_tests(unit FOLDERS protocol archive os tree json LIBRARIES sandsync::json_compiled)
sandsync_tests(transport FOLDERS shell transport LIBRARIES sandsync::core_compiled)
sandsync_tests(git FOLDERS git LIBRARIES sandsync::core_compiled)
sandsync_tests(workspace FOLDERS workspace testing LIBRARIES sandsync::core_compiled
               APART model interruptions)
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
  add_dependencies(cli_tests sandsync_cli)
  target_compile_definitions(cli_tests PRIVATE SANDSYNC_PROGRAM_DIR="$<TARGET_FILE_DIR:sandsync_cli>")
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME embedded_shell COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/scripts/embed-shell --check)
add_test(NAME layers COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cli/layers.py)
add_test(NAME docs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/docs/excerpts.py)

set(core_includes $<TARGET_PROPERTY:sandsync::core,INTERFACE_INCLUDE_DIRECTORIES>)
add_test(NAME misuse
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/misuse/check ${CMAKE_CXX_COMPILER}
                 "-I$<JOIN:${core_includes},;-I>"
         COMMAND_EXPAND_LISTS)
