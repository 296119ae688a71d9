levee_folder(proxy translator audit client ${LIBEV} PkgConfig::libssl PkgConfig::libmicrohttpd)

add_executable(levee main.c)
target_link_libraries(levee PRIVATE proxy)

# The assembler reads the approval page's files, so the compiler does not report them.
file(GLOB page_assets CONFIGURE_DEPENDS gateway/http/assets/*)
set_source_files_properties(gateway/http/page.c PROPERTIES OBJECT_DEPENDS "${page_assets}"
                            COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_SOURCE_DIR}/gateway/http/assets)
