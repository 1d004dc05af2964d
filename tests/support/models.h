/* Tries the bytes of a model, whose checksums are made right first. */
#pragma once

#include <glib.h>

#define MODEL_HEADER_SIZE 128

/* NULL if it opens, and then asserts that it gives every trip finite times inside their interval.
 * Else the reason, which the caller frees. */
char *model_try_sealed (gconstpointer bytes, gsize size);
