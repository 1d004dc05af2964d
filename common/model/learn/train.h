/* Examples -> a model. The same examples give the same bytes, on any device and however many
 * threads work. */
#pragma once

#include "device/policy.h"
#include "model/learn/course.h"

/* The model has its spec's kind, zone and columns, and nothing else yet. Reports its progress. */
gboolean odm_model_train (OdmModel *model, OdmExamples examples, OdmPolicy *policy,
                          const OdmTeacher *teacher, GError **error);

/* In advice.c. */
void odm_model_advise (const OdmModel *model, OdmExamples examples, const OdmListener *listener);
