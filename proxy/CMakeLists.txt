levee_folder(proxy translator audit client ${LIBEV} PkgConfig::libssl PkgConfig::libmicrohttpd)

add_executable(levee main.c)
target_link_libraries(levee PRIVATE proxy)
