# The Python and Node packages, from their sources, with the command as their engine. scripts/test
# compiles the Node package first.

function(sandsync_binding_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(variables SANDSYNC_ENGINE=$<TARGET_FILE:sandsync_cli> PYTHONDONTWRITEBYTECODE=1
                PYTHONPATH=${PROJECT_SOURCE_DIR}/bindings/python)
  set_tests_properties(${name} PROPERTIES TIMEOUT 2400 SKIP_RETURN_CODE 77 ENVIRONMENT "${variables}")
endfunction()

# The oldest Python that the package allows, where `.ci/run install` has brought it.
set(python ${Python3_EXECUTABLE})
if(EXISTS "$ENV{SANDSYNC_TOOLS}/bin/python3.10")
  set(python $ENV{SANDSYNC_TOOLS}/bin/python3.10)
endif()
set(in_empty ${CMAKE_CURRENT_SOURCE_DIR}/support/in-empty-directory)
set(on_recent_node ${CMAKE_CURRENT_SOURCE_DIR}/node/with-recent-node)

sandsync_binding_test(python ${python} -m unittest discover -s python)
sandsync_binding_test(example_python ${in_empty} ${python} ${PROJECT_SOURCE_DIR}/examples/harness.py)
foreach(part workspace adapters paperclip)
  sandsync_binding_test(node_${part} node node/${part}.test.js)
endforeach()
sandsync_binding_test(example_node ${on_recent_node} ${in_empty} node ${PROJECT_SOURCE_DIR}/examples/harness.ts)
sandsync_binding_test(node_openai ${on_recent_node} node node/openai.test.js)
sandsync_binding_test(paperclips_own ${on_recent_node} node/node_modules/.bin/vitest run
                      --config ${CMAKE_CURRENT_SOURCE_DIR}/node/paperclip/vitest.config.js)
