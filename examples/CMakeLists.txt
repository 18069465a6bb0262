# Each source is a program and a test: run without arguments in an empty directory, it must exit
# with status 0. One that needs a server has a NAME.sh beside it, which is given the program to run.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(TRANSFORM sandsync_all_components REPLACE ".+" "sandsync::\\0_compiled" OUTPUT_VARIABLE libraries)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ${libraries})
  target_compile_options(example_${name} PRIVATE -O0 -UNDEBUG)

  file(GLOB wrapper CONFIGURE_DEPENDS ${name}.sh)
  add_test(NAME example_${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/in-empty-directory
                                        ${wrapper} $<TARGET_FILE:example_${name}>)
  set_tests_properties(example_${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()
