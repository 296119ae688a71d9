pkg_check_modules(cmocka REQUIRED QUIET IMPORTED_TARGET GLOBAL cmocka)

# test_FOLDER_topic.c is one cmocka program, linked against that folder.
file(GLOB programs CONFIGURE_DEPENDS test_*.c)
foreach(source ${programs})
  cmake_path(GET source STEM name)
  string(REGEX REPLACE "^test_([a-z]+).*" "\\1" folder ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${folder} PkgConfig::cmocka)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
