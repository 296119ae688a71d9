/* The ODBC driver's entries in odbcinst.ini and odbc.ini, for the driver and for its set-up. */
#pragma once

#include "client/connect.h"

/* The driver's name in odbcinst.ini, and its DBMS name. */
#define ODBC_DRIVER_NAME "LeveeODBC"
/* A data source is named this and its alias. */
#define ODBC_SOURCE_PREFIX "levee-"

enum registration_key {
    REGISTERED_HOST,
    REGISTERED_PORT,
    REGISTERED_TLS_MODE,
    REGISTERED_TLS_CA,
    REGISTERED_TLS_CERT,
    REGISTERED_TLS_KEY,
    REGISTERED_IDENTITY,
    REGISTERED_PASSWORD_FILE,
    REGISTERED_COUNT,
};

extern const char *const registration_keys[REGISTERED_COUNT];

struct registration {
    char values[REGISTERED_COUNT][1000]; /* as long as unixODBC reads; "" for none */
};

void registration_read(struct registration *registration);
/* The settings point into `registration`. */
struct client_settings registration_settings(const struct registration *registration);
