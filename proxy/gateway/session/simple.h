/* The simple query protocol. */
#pragma once

#include "wire/codec.h"

struct session;

MUST_CHECK bool simple_query(struct session *session, struct wire_reader body);
