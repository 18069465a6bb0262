add_executable(bench_session session.cpp)
target_link_libraries(bench_session PRIVATE sandsync::ssh_compiled)
