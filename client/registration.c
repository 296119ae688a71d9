/* Reads where the driver's registration says that the proxy is. */
#include "client/registration.h"

#include <odbcinst.h>

const char *const registration_keys[REGISTERED_COUNT] = {
    [REGISTERED_HOST] = "Host",         [REGISTERED_PORT] = "Port",
    [REGISTERED_TLS_MODE] = "TLSMode",  [REGISTERED_TLS_CA] = "TLSCA",
    [REGISTERED_TLS_CERT] = "TLSCert",  [REGISTERED_TLS_KEY] = "TLSKey",
    [REGISTERED_IDENTITY] = "Identity", [REGISTERED_PASSWORD_FILE] = "PasswordFile",
};

void registration_read(struct registration *registration)
{
    *registration = (struct registration){0};
    for (enum registration_key key = 0; key < REGISTERED_COUNT; key++)
        SQLGetPrivateProfileString(ODBC_DRIVER_NAME, registration_keys[key], "",
                                   registration->values[key], sizeof registration->values[key],
                                   "odbcinst.ini");
}

struct client_settings registration_settings(const struct registration *registration)
{
    return (struct client_settings){
        .host = registration->values[REGISTERED_HOST],
        .port = registration->values[REGISTERED_PORT],
        .tls_mode = registration->values[REGISTERED_TLS_MODE],
        .tls_ca = registration->values[REGISTERED_TLS_CA],
        .tls_cert = registration->values[REGISTERED_TLS_CERT],
        .tls_key = registration->values[REGISTERED_TLS_KEY],
        .identity = registration->values[REGISTERED_IDENTITY],
        .password_file = registration->values[REGISTERED_PASSWORD_FILE],
    };
}
