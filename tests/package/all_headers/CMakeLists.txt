# Links one translation unit of every public header twice into a header-only program, so that a
# definition that is not inline is a duplicate.
cmake_minimum_required(VERSION 3.22)
project(all_headers LANGUAGES CXX)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
include(${root}/cmake/components.cmake)
set(SANDSYNC_COMPONENTS ${sandsync_all_components})
add_subdirectory(${root} sandsync)
include(${root}/cmake/development.cmake)
list(TRANSFORM sandsync_all_components PREPEND sandsync:: OUTPUT_VARIABLE every_component)
link_libraries(${every_component})

file(GLOB_RECURSE headers ${root}/include/*.hpp ${root}/adapters/*.hpp)
list(TRANSFORM headers REPLACE "^.*/include/(sandsync/.*)$" "#include <\\1>\n")
list(FILTER headers EXCLUDE REGEX "<sandsync/(detail|impl|src)[/.]")
file(WRITE ${PROJECT_BINARY_DIR}/headers.cpp ${headers})
file(WRITE ${PROJECT_BINARY_DIR}/main.cpp "int main() {}\n")

add_library(headers OBJECT ${PROJECT_BINARY_DIR}/headers.cpp)
add_custom_command(OUTPUT again.o DEPENDS headers $<TARGET_OBJECTS:headers>
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:headers> again.o)
add_executable(all_headers ${PROJECT_BINARY_DIR}/main.cpp $<TARGET_OBJECTS:headers> again.o)
