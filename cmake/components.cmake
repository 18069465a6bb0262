# A header-only target and a compiled one for each part, so that a user needs only the libraries of
# the parts that they ask for. The source tree and an installed package both use this file.

include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)

set(sandsync_all_components protocol core json async toolkit ssh curl store http)

# curl is what store and http share, and has no public name.
# What each uses: other components, and the libraries of dependencies.cmake.
set(sandsync_protocol_uses "")
set(sandsync_core_uses protocol threads zlib libcrypto zstd)
set(sandsync_json_uses core simdjson)
set(sandsync_json_sources json_read json_write)
set(sandsync_async_uses core asio)
set(sandsync_toolkit_uses json)
set(sandsync_toolkit_sources sandbox tree_copy tree_diff location event_log manager)
set(sandsync_ssh_uses core asio libssh2)
set(sandsync_ssh_sources ssh)
set(sandsync_curl_uses core libcurl)
set(sandsync_store_uses curl)
set(sandsync_store_sources store store_staging via)
set(sandsync_http_uses curl json)
set(sandsync_http_sources sandbox_server server_worktree)

# The files of impl/ that a component's compiled form is built from.
set(sandsync_core_sources workspace transport copy saved process_runner conformance)

# Defines sandsync::NAME, or sandsync::NAME_compiled, and sets `result` to the name to change it by.
# An installed package's targets are imported, so that a user can export a target that links them.
function(sandsync_add_target name result)
  if(sandsync_include_dir)
    add_library(sandsync::${name} INTERFACE IMPORTED)
    set(${result} sandsync::${name} PARENT_SCOPE)
  else()
    add_library(sandsync_${name} INTERFACE)
    add_library(sandsync::${name} ALIAS sandsync_${name})
    set(${result} sandsync_${name} PARENT_SCOPE)
  endif()
endfunction()

# Defines sandsync::NAME_compiled: the same component with SANDSYNC_SEPARATE_COMPILATION. Its static
# library, sandsync_NAME_library, is built with the user's flags, and only if something links it.
function(sandsync_provide_compiled name)
  set(links sandsync::${name})
  foreach(used IN LISTS sandsync_${name}_uses)
    if(used IN_LIST sandsync_all_components)
      list(APPEND links sandsync::${used}_compiled)
    endif()
  endforeach()

  set(library sandsync_${name}_library)
  # Each directory that calls find_package has its own imported targets, and all share one library.
  if(sandsync_${name}_sources AND NOT TARGET ${library} AND CMAKE_CXX_COMPILER_LOADED)
    # One source file, since several would each compile the inline code that they share.
    set(source ${CMAKE_CURRENT_BINARY_DIR}/sandsync-sources/${name}.cpp)
    list(TRANSFORM sandsync_${name}_sources REPLACE ".+" "#include \"sandsync/impl/\\0.ipp\"\n"
         OUTPUT_VARIABLE lines)
    list(JOIN lines "" text)
    file(CONFIGURE OUTPUT ${source} CONTENT "${text}")
    add_library(${library} STATIC EXCLUDE_FROM_ALL ${source})
    set_target_properties(${library} PROPERTIES OUTPUT_NAME sandsync_${name}
                          POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
    target_link_libraries(${library} PUBLIC ${links})
  endif()

  sandsync_add_target(${name}_compiled target)
  target_compile_definitions(${target} INTERFACE SANDSYNC_SEPARATE_COMPILATION)
  target_link_libraries(${target} INTERFACE $<TARGET_NAME_IF_EXISTS:${library}> ${links})
endfunction()

# Defines sandsync::NAME and the components under it, from the headers in `sandsync_include_dir`
# when that is set, and from the source tree otherwise. Sets `problem` to why it cannot, or to "".
function(sandsync_provide name problem)
  set(${problem} "" PARENT_SCOPE)
  if(NOT name IN_LIST sandsync_all_components)
    list(JOIN sandsync_all_components ", " known)
    set(${problem} "sandsync has no component '${name}'. It has ${known}." PARENT_SCOPE)
    return()
  elseif(TARGET sandsync::${name})
    return()
  endif()

  set(links "")
  foreach(used IN LISTS sandsync_${name}_uses)
    if(used IN_LIST sandsync_all_components)
      set(target sandsync::${used})
      sandsync_provide(${used} cause)
    else()
      sandsync_find_dependency(${used} target cause)
    endif()
    if(cause)
      set(${problem} "${cause}" PARENT_SCOPE)
      return()
    endif()
    list(APPEND links ${target})
  endforeach()

  if(sandsync_include_dir)
    set(headers ${sandsync_include_dir})
  elseif(IS_DIRECTORY ${sandsync_SOURCE_DIR}/adapters/${name}/include)
    set(headers ${sandsync_SOURCE_DIR}/adapters/${name}/include)
  else()
    set(headers ${sandsync_SOURCE_DIR}/include)
  endif()
  sandsync_add_target(${name} target)
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_include_directories(${target} INTERFACE ${headers})
  target_link_libraries(${target} INTERFACE ${links})
  sandsync_provide_compiled(${name})
endfunction()
