/* What a GPU's back end offers: one context for each GPU, and indexes and joins in its memory.
 *
 * Any thread may call it, and keeps the current device that it had. Running out of the GPU's memory
 * is ODM_JOB_ERROR_NO_MEMORY, and leaves the context usable. */
#pragma once

#include "device/resident-pairs.h"
#include "index/build.h"
#include "index/join/chunk.h"
#include "support/pool.h"

G_BEGIN_DECLS

/* How many searches a matcher starts before it finishes the first. */
#define ODM_MOST_IN_FLIGHT 4

typedef struct OdmBackend OdmBackend;

/* A GPU's streams and pinned pools, which all histories of the process share. */
typedef struct {
  const OdmBackend *backend;
  char device[16];       /* "cuda:0" */
  char description[256]; /* "NVIDIA H200" */
} OdmContext;

/* Its context must stay open until it is freed. */
typedef struct {
  OdmContext *context;
  gsize n_bytes; /* once it is built or uploaded */
} OdmGpuIndex;

/* The chunks of a bulk join in a GPU's memory. Its context must stay open until it is freed. */
typedef struct {
  OdmContext *context;
} OdmGpuJoin;

/* Milliseconds by the GPU's own clock. */
typedef struct {
  float upload_start, kernel_start, kernel_end, download_end;
} OdmTimeline;

/* The caller keeps this, and all that it points to, until the search is finished. */
typedef struct {
  OdmQueries queries;
  OdmTotals totals;
  OdmTimeline *timeline; /* may be NULL; only a GPU fills it */
  guint flags;
  gpointer work; /* for whoever started it */
} OdmSearch;

struct OdmBackend {
  const char *name;

  /* Each open of a GPU gives the same context, until the last close. */
  OdmContext *(*open) (int ordinal, GError **error);
  void (*close) (OdmContext *context);

  /* An OdmLender, whose data is the context, of memory that totals reach faster. May be NULL. */
  GBytes *(*lend) (gpointer context, gsize size);

  /* An index starts empty. It is then uploaded, or built from copies of chunks. */
  OdmGpuIndex *(*new_index) (OdmContext *context, const OdmBuildOptions *options);
  void (*free_index) (OdmGpuIndex *index);
  gboolean (*upload) (OdmGpuIndex *index, const OdmIndex *from, GError **error);
  /* Adds all or none. */
  gboolean (*add_chunks) (OdmGpuIndex *index, const OdmChunk *chunks, gsize count, GError **error);

  /* With keeps_windows, `copy` gets the very index that odm_index_build would give. */
  gboolean (*build) (OdmGpuIndex *index, OdmIndex **copy, OdmCancel *cancel, GError **error);

  /* Appends the chunks that were added to the array, unless a build has succeeded. */
  gboolean (*download_chunks) (OdmGpuIndex *index, GArray *chunks, GError **error);

  gboolean (*start) (OdmGpuIndex *index, OdmSearch *search, GError **error);
  gboolean (*finish) (OdmGpuIndex *index, OdmSearch *search, GError **error);

  /* Answers from at least one index of the pairs' GPU, and waits for their stream. May be NULL. */
  gboolean (*answer_resident) (OdmGpuIndex *const *indexes, gsize n_indexes,
                               OdmResidentPairs *pairs, GError **error);

  OdmGpuJoin *(*new_join) (OdmContext *context);
  void (*free_join) (OdmGpuJoin *join);
  /* Several threads may upload at once. Returns where the chunk's rows now are. */
  const OdmJoinRow *(*upload_rows) (OdmGpuJoin *join, const OdmJoinChunk *chunk, GError **error);
  /* The pass has the chunks as they are on the GPU. Its answers are on the host. */
  gboolean (*run_join) (OdmGpuJoin *join, const OdmJoinPass *pass, OdmPool *pool, OdmCancel *cancel,
                        GError **error);

  const struct OdmModelBackend *models;
};

/* NULL if this build has no CUDA. */
const OdmBackend *odm_backend_get_cuda (void);

static inline void
odm_gpu_index_free (OdmGpuIndex *index)
{
  index->context->backend->free_index (index);
}

G_END_DECLS
