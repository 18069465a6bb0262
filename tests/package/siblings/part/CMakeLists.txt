find_package(sandsync REQUIRED)
find_package(sandsync REQUIRED COMPONENTS store)

add_executable(${part} ${SOURCE})
target_compile_definitions(${part} PRIVATE WITH_STORE)
target_link_libraries(${part} PRIVATE sandsync::store_compiled)
add_test(NAME ${part} COMMAND ${part})

# A user's own library can be exported with it.
add_library(${part}_library INTERFACE)
target_link_libraries(${part}_library INTERFACE sandsync::core_compiled)
install(TARGETS ${part}_library EXPORT ${part})
install(EXPORT ${part} DESTINATION share)
