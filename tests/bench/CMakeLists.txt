add_executable(bench_decide EXCLUDE_FROM_ALL decide.c)
target_link_libraries(bench_decide PRIVATE policy)
add_executable(bench_delay EXCLUDE_FROM_ALL delay.c)
