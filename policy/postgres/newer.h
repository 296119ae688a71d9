/*
 * Syntax that is newer than the libpg_query that Levee was built with. The parser is given a
 * stand-in text, in which each newer phrase is an older one that names the same tables, types and
 * functions. The host gets the client's own text.
 */
#pragma once

#include "policy/editor.h"

/* The newest PostgreSQL whose syntax is known here. */
enum { NEWEST_POSTGRES = 18 };

/* Adds the edits that make the stand-in for a parser of version `grammar`, if any are needed. */
void newer_syntax_edit(const struct tokens *tokens, unsigned grammar, struct editor *editor);
