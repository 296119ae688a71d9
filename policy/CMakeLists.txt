levee_folder(policy base PkgConfig::libcjson ${LIBPG_QUERY} m)
