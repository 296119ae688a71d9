/* Numbers as people write them: 2.5, 2,5, 10,000, 1e6, 30s, 5 min, 64 MiB. */
#pragma once

enum quantity { QUANTITY_COUNT, QUANTITY_SECONDS, QUANTITY_BYTES };

/* 0 for text that is no such number, or that could be read in two ways, as 1.000 can. */
double quantity_read(const char *text, enum quantity quantity);
