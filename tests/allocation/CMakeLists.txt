# The gateway once more, with allocations that a test can make fail. It is never installed.
add_executable(levee-starved starve.c ${PROJECT_SOURCE_DIR}/proxy/main.c)
target_link_libraries(levee-starved PRIVATE proxy)
foreach(function malloc calloc realloc reallocarray strdup)
  target_link_options(levee-starved PRIVATE LINKER:--wrap=${function})
endforeach()
