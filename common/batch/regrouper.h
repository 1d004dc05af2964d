/* Cuts and joins blocks into blocks of a set number of rows. */
#pragma once

#include <glib.h>

typedef struct OdmRegrouper OdmRegrouper;

OdmRegrouper *odm_regrouper_new (gsize n_rows);
void odm_regrouper_free (OdmRegrouper *regrouper);

/* Takes the block, which must be valid. Only call it once odm_regrouper_pop has returned NULL. */
void odm_regrouper_push (OdmRegrouper *regrouper, GBytes *block);

/* The next full block, or NULL. With `even_if_short`, whatever rows are left. */
GBytes *odm_regrouper_pop (OdmRegrouper *regrouper, gboolean even_if_short);

/* Whether rows of the last block that was pushed are still to be taken. */
gboolean odm_regrouper_is_cutting (const OdmRegrouper *regrouper);
