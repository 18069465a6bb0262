find_package(CLI11 REQUIRED)

# Only parse.cpp compiles CLI11, only sandboxes.cpp simdjson, and only connect.cpp SSH and HTTP.
add_executable(sandsync_cli main.cpp parse.cpp sandboxes.cpp connect.cpp copy_commands.cpp
               doctor_command.cpp fleet_command.cpp run_command.cpp state_commands.cpp
               workspace_command.cpp)
set_target_properties(sandsync_cli PROPERTIES OUTPUT_NAME sandsync)
set_source_files_properties(parse.cpp PROPERTIES
                            COMPILE_DEFINITIONS SANDSYNC_VERSION="${PROJECT_VERSION}")
target_link_libraries(sandsync_cli PRIVATE sandsync::json_compiled sandsync::ssh_compiled sandsync::store_compiled sandsync::http_compiled
                                           CLI11::CLI11)

if(SANDSYNC_INSTALL)
  install(TARGETS sandsync_cli)
endif()
