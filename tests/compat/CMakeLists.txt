# What was written against commit 99bbd9d, or by it, still works.

list(TRANSFORM sandsync_all_components REPLACE ".+" "sandsync::\\0_compiled" OUTPUT_VARIABLE compiled)

# Its examples, byte for byte. One is built header-only, as all of them then were.
set(examples ${CMAKE_CURRENT_SOURCE_DIR}/released_examples)
add_test(NAME released_examples_are_unchanged
         COMMAND sha256sum --quiet --strict --check ${examples}.sha256 WORKING_DIRECTORY ${examples})
file(STRINGS ${examples}.sha256 sources REGEX "[.]cpp$")
list(TRANSFORM sources REPLACE ".* (.*)[.]cpp" "\\1" OUTPUT_VARIABLE names)
foreach(name IN LISTS names)
  add_executable(released_${name} ${examples}/${name}.cpp)
  if(name STREQUAL exec_adapter)
    target_link_libraries(released_${name} PRIVATE sandsync::core)
  else()
    target_link_libraries(released_${name} PRIVATE ${compiled})
  endif()
  # The scripts that start a server find it from their own place.
  file(GLOB wrapper ${PROJECT_SOURCE_DIR}/examples/${name}.sh)
  add_test(NAME released_${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/in-empty-directory
           ${wrapper} $<TARGET_FILE:released_${name}>)
  set_tests_properties(released_${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()

set(includes $<TARGET_PROPERTY:released_ssh,INCLUDE_DIRECTORIES>)
add_test(NAME released_headers
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/released_headers ${CMAKE_CXX_COMPILER}
                 "-I$<JOIN:$<FILTER:${includes},EXCLUDE,^/usr/include$>,;-I>"
         COMMAND_EXPAND_LISTS)

if(SANDSYNC_BUILD_CLI)
  add_test(NAME released_drive_cli
           COMMAND Python3::Interpreter ${examples}/drive_cli.py $<TARGET_FILE:sandsync_cli>)
endif()
