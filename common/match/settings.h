/* What a matcher's settings mean together. */
#pragma once

#include "trips/keys.h"

gboolean odm_match_settings_check (const OdmSettings *settings, GError **error);

/* Only what may differ from one job to the next. */
gboolean odm_match_settings_check_rule (const OdmSettings *settings, GError **error);

/* What must be equal in a chain of matchers, besides their ends. */
char *odm_match_settings_describe_rule (const OdmSettings *settings, const OdmKeyRule *keys);
