# Each source is a program and a test: run without arguments in an empty directory, it must exit
# with status 0. One that needs a server has a NAME.sh beside it, which is given the program to run.
#
# Apart, each would compile the library again. So they are built as one program, each in a namespace,
# and example_NAME is a link to it.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
set(in_empty_directory ${PROJECT_SOURCE_DIR}/tests/support/in-empty-directory)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  file(STRINGS ${source} lines REGEX "^#include")
  list(APPEND includes ${lines})
  string(APPEND programs "namespace ${name}_example {\n#include \"${source}\"\n}\n")
  string(APPEND calls "  if (name == \"example_${name}\") return start(${name}_example::main);\n")

  file(CREATE_LINK all_examples ${PROJECT_BINARY_DIR}/example_${name} SYMBOLIC)
  file(GLOB wrapper CONFIGURE_DEPENDS ${name}.sh)
  add_test(NAME example_${name}
           COMMAND ${in_empty_directory} ${wrapper} ${PROJECT_BINARY_DIR}/example_${name})
  set_tests_properties(example_${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()
list(REMOVE_DUPLICATES includes)
list(JOIN includes "\n" includes)
configure_file(all.cpp.in all.cpp @ONLY)

add_executable(all_examples ${CMAKE_CURRENT_BINARY_DIR}/all.cpp)
list(TRANSFORM sandsync_all_components PREPEND sandsync:: OUTPUT_VARIABLE every_component)
list(TRANSFORM every_component APPEND _compiled)
target_link_libraries(all_examples PRIVATE ${every_component})
target_include_directories(all_examples PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(all_examples PRIVATE -O0 -UNDEBUG)

if(SANDSYNC_BUILD_CLI)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_test(NAME example_drive_cli COMMAND Python3::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/drive_cli.py $<TARGET_FILE:sandsync_cli>)
endif()
