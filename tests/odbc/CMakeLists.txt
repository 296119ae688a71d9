# cmocka programs that call the driver with no driver manager between, so that nothing shields it.
# They need a gateway, so tests/integration/test_odbc_tools.py runs them.
foreach(name buffers calls values)
  add_executable(odbc_${name} ${name}.c fixture.c)
  target_link_libraries(odbc_${name} PRIVATE odbc-shim PkgConfig::cmocka)
endforeach()
