/* A radix sort for one thread. */
#pragma once

#include <glib.h>

/* Sorts by the high 32 bits, and keeps the order of items that agree in them. The two arrays are
 * equally long, below 2^32, and may change places. */
void odm_sort_by_high_half (guint64 **items, guint64 **spare, gsize count);
