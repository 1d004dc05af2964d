/* GET /metrics, in Prometheus's text format. No label ever holds a caller's text. */
#pragma once

#include "service.h"

Metrics *metrics_new (void);

/* For the main thread. */
void metrics_count_request (Metrics *metrics, const Request *request);

/* From any thread. */
void metrics_count_rows (Metrics *metrics, const OdmBatch *answered);
void metrics_count_bad_records (Metrics *metrics, guint64 count);
