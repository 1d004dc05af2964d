/* What a matcher's settings mean together. */
#pragma once

#include "device/backend.h"
#include "support/settings.h"

typedef OdmSettings OdmMatchSettings;

gboolean odm_match_settings_check (const OdmMatchSettings *settings, GError **error);

/* Only what may differ from one job to the next. */
gboolean odm_match_settings_check_rule (const OdmMatchSettings *settings, GError **error);

/* Whether the history is anything but all trips of its files, for good. */
gboolean odm_match_settings_are_live (const OdmMatchSettings *settings);

/* What must be equal in a chain of matchers. */
char *odm_match_settings_describe_rule (const OdmMatchSettings *settings);
