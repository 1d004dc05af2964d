/* NumPy arrays and scalars as the msgpack-numpy package lays them out. */
#pragma once

#include "read/formats/syntax.h"

/* If the map whose header was just read is a number, or an array of numbers in one dimension,
 * reads the rest and makes `value` that. Leaves any other map as it is. */
OdmScanResult odm_numpy_unwrap (OdmScanner *scanner, OdmValue *value);

OdmValue odm_numpy_get_item (const OdmValue *array, gsize index);
