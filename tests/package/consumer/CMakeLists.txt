# Somebody else's project. It builds SOURCE against one COMPONENT, from a git URL, from a CHECKOUT,
# or else from an installed package. MODE is empty, or "_compiled".
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)
enable_testing()

if(URL)
  include(FetchContent)
  set(SANDSYNC_COMPONENTS ${COMPONENT})
  FetchContent_Declare(sandsync GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(sandsync)
elseif(CHECKOUT)
  set(SANDSYNC_COMPONENTS ${COMPONENT})
  add_subdirectory(${CHECKOUT} sandsync)
else()
  find_package(sandsync 0.1 REQUIRED COMPONENTS ${COMPONENT})
endif()

string(TOUPPER ${COMPONENT} upper)
add_executable(consumer ${SOURCE})
target_compile_definitions(consumer PRIVATE WITH_${upper})
target_link_libraries(consumer PRIVATE sandsync::${COMPONENT}${MODE})
add_test(NAME consumer COMMAND consumer)
