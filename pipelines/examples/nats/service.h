/* One run of the service, from the newest checkpoint to a stop or a failure. */
#pragma once

#include "broker.h"
#include "checkpoints.h"

typedef struct {
  BrokerSettings broker;
  const char *columns;
  char *const *properties; /* of odmatchgpu, as NAME=VALUE */
  double save_seconds;
} Settings;

/* Once `must_stop` is set, answers, saves and acknowledges what it has fetched, and returns TRUE.
 */
gboolean service_run (const Settings *settings, Broker *broker, Checkpoints *checkpoints,
                      const int *must_stop, GError **error);
