# One header-only target for each part, so that a user needs only the libraries of the parts that
# they ask for. The source tree and an installed package both define their targets from this file.

include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)

set(sandsync_all_components protocol core json async toolkit ssh curl store http)

# curl is what store and http share, and has no public name.
# What each uses: other components, and the libraries of dependencies.cmake.
set(sandsync_protocol_uses "")
set(sandsync_core_uses protocol threads zlib libcrypto zstd)
set(sandsync_json_uses core simdjson)
set(sandsync_async_uses core asio)
set(sandsync_toolkit_uses json)
set(sandsync_ssh_uses core asio libssh2)
set(sandsync_curl_uses core libcurl)
set(sandsync_store_uses curl)
set(sandsync_http_uses curl json)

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
    set(target sandsync::${name})
    set(headers ${sandsync_include_dir})
    add_library(${target} INTERFACE IMPORTED)
  else()
    set(target sandsync_${name})
    set(headers ${sandsync_SOURCE_DIR}/adapters/${name}/include)
    if(NOT IS_DIRECTORY ${headers})
      set(headers ${sandsync_SOURCE_DIR}/include)
    endif()
    add_library(${target} INTERFACE)
    add_library(sandsync::${name} ALIAS ${target})
  endif()
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_include_directories(${target} INTERFACE ${headers})
  target_link_libraries(${target} INTERFACE ${links})
endfunction()
