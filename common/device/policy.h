/* Decides when a history, a join or a model uses a GPU, opens it, and knows what its failure means.
 * Any thread may ask.
 *
 * Starting a GPU takes a good part of a second, so that happens in the background, and under
 * device=auto only when the job is large or the CPU is kept busy. */
#pragma once

#include "device/context.h"

typedef struct OdmPolicy OdmPolicy;

typedef struct {
  char device[16], description[256], reason[512];
  gsize bytes_held;
} OdmPlacement;

OdmPlacement odm_placement_on_cpu (guint threads, const char *reason);

/* `device` is auto, cpu, cuda or cuda:N. `backend` is NULL if this build has none. */
OdmPolicy *odm_policy_new (const char *device, const OdmBackend *backend, guint threads,
                           GError **error);
OdmPolicy *odm_policy_new_for (const OdmSettings *settings, guint threads, GError **error);
void odm_policy_free (OdmPolicy *policy);

/* Whether the setting names a GPU, so that the CPU may not take over. */
gboolean odm_policy_needs_gpu (const OdmPolicy *policy);

/* Fails once a GPU that is needed has. */
gboolean odm_policy_check (OdmPolicy *policy, GError **error);

/* Whether indexes should go to the GPU, which may still be starting. */
gboolean odm_policy_wants_gpu (OdmPolicy *policy);

/* NULL unless the GPU is wanted, and has started by the deadline. */
OdmContext *odm_policy_get_gpu (OdmPolicy *policy, gint64 deadline);

/* Whether the CPU would take longer over so many keys than a GPU takes to start and stop. */
gboolean odm_policy_is_worth_gpu (const OdmPolicy *policy, guint64 n_keys);

/* About this many keys will be indexed or joined. */
void odm_policy_note_size (OdmPolicy *policy, guint64 n_keys, const char *reason);

/* For work that the caller knows to be worth one. */
void odm_policy_want_gpu (OdmPolicy *policy, const char *reason);

/* Queries have come in the memory of this GPU. Returns whether it is the one that is wanted. */
gboolean odm_policy_note_resident_queries (OdmPolicy *policy, int ordinal);

/* A search took all of the CPU's threads for this long. Returns whether that made the GPU wanted.
 */
gboolean odm_policy_note_load (OdmPolicy *policy, gint64 busy_microseconds);

/* An index has reached the GPU; or has not, for a cause that this takes. */
void odm_policy_note_success (OdmPolicy *policy);
void odm_policy_note_failure (OdmPolicy *policy, GError *cause);

/* Whether one had started, and has been given up. */
gboolean odm_policy_has_lost_gpu (OdmPolicy *policy);

/* An index was freed, so a GPU that was full is worth another try. */
void odm_policy_note_room (OdmPolicy *policy);

/* `has_index` tells whether the GPU holds one now. Leaves bytes_held at 0. */
OdmPlacement odm_policy_describe (OdmPolicy *policy, gboolean has_index);
