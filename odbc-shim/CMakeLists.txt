levee_folder(odbc-shim client wire PkgConfig::odbcinst)
# The name under which tests/fuzz/fuzz_shim_*.c find it.
add_library(shim ALIAS odbc-shim)

# Bsymbolic keeps the driver manager's functions of the same names out of the driver's own calls;
# client/environment.c says why the library must stay loaded.
add_library(leveeodbc SHARED $<TARGET_OBJECTS:odbc-shim>)
target_link_libraries(leveeodbc PRIVATE client wire PkgConfig::odbcinst)
target_link_options(leveeodbc PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-Bsymbolic,-z,nodelete)
set_target_properties(leveeodbc PROPERTIES
  LINKER_LANGUAGE C LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
