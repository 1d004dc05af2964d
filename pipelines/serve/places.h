/* What the table service and the map share: a model's matrix of the places that a URL names. */
#pragma once

#include "estimate/matrix-times.h"
#include "service.h"

/* As a file's numbers are read, so each is finite. */
gboolean places_parse_number (const char *text, gsize size, double *number);
gboolean places_parse_point (const char *text, double *lon, double *lat);

/* Whether the matrix takes the text for "lon,lat", and not for an id. */
gboolean places_is_point (const OdmMatrix *matrix, const char *text);

/* Each of the rest sets the request's reply if it fails. */

OdmMatrix *places_new_matrix (Request *request, OdmRunner *runner, const char *column);

/* Says whether the model knows it. */
gboolean places_add (Request *request, OdmMatrix *matrix, const char *text, gboolean *is_known);

/* Appends the rows of the part as a JSON array, with their seconds so many times as long. */
gboolean places_print_times (Request *request, const OdmMatrix *matrix, const OdmMatrixPart *part,
                             double scale);
