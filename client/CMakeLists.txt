levee_folder(client base PkgConfig::libpq Threads::Threads ${CMAKE_DL_LIBS})
