find_package(CLI11 REQUIRED)

# Only parse.cpp compiles CLI11, only sandboxes.cpp simdjson, and only connect.cpp SSH and HTTP.
add_executable(sandsync_cli main.cpp parse.cpp sandboxes.cpp connect.cpp copy_commands.cpp
               doctor_command.cpp fleet_command.cpp run_command.cpp state_commands.cpp
               workspace_command.cpp)
set_target_properties(sandsync_cli PROPERTIES OUTPUT_NAME sandsync)
set_source_files_properties(parse.cpp PROPERTIES
                            COMPILE_DEFINITIONS SANDSYNC_VERSION="${PROJECT_VERSION}")
target_link_libraries(sandsync_cli PRIVATE sandsync_serve sandsync::store_compiled
                                           sandsync::http_compiled CLI11::CLI11)

if(SANDSYNC_INSTALL)
  install(TARGETS sandsync_cli)
endif()

# The command writes its own manual page and completion scripts, so it must be able to run here.
if(SANDSYNC_INSTALL AND NOT CMAKE_CROSSCOMPILING)
  include(GNUInstallDirs)
  function(sandsync_install_output name destination)
    set(file ${CMAKE_CURRENT_BINARY_DIR}/generated/${name})
    add_custom_command(TARGET sandsync_cli POST_BUILD COMMAND sandsync_cli ${ARGN} > ${file}
                       BYPRODUCTS ${file} VERBATIM)
    foreach(directory IN LISTS destination)
      install(FILES ${file} DESTINATION ${directory})
    endforeach()
  endfunction()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(data ${CMAKE_INSTALL_DATADIR})
  sandsync_install_output(sandsync.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
  sandsync_install_output(sandsync ${data}/bash-completion/completions completion bash)
  sandsync_install_output(sandsync.fish ${data}/fish/vendor_completions.d completion fish)
  # Under /usr, Debian's zsh reads only the second.
  sandsync_install_output(_sandsync "${data}/zsh/site-functions;${data}/zsh/vendor-completions"
                          completion zsh)
endif()
