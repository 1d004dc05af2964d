/* A back end: what builds an index on one kind of device, and searches it. */
#pragma once

#include "index/query.h"
#include "index/store.h"
#include "support/cancel.h"

G_BEGIN_DECLS

/* How many searches may be started and not yet finished. */
#define ODM_MOST_IN_FLIGHT 4

typedef struct OdmBackend OdmBackend;

/* A back end at work on one device. Each back end's own struct starts with this. */
typedef struct {
  const OdmBackend *backend;
  char device[16];       /* "cpu", "cuda:0" */
  char description[256]; /* "16 threads", "NVIDIA H200" */
  gsize bytes_held;      /* by the index, once there is one */
  OdmIndex *host_index;  /* if the host can read it */
} OdmEngine;

typedef struct {
  int ordinal; /* which GPU */
  guint threads;
  guint window;
  gboolean keeps_windows; /* build OdmLists.windows too; only the CPU can */
} OdmEngineOptions;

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
  gint64 busy_microseconds; /* for how long it took all of the CPU's threads */
  OdmEngine *engine;
  gpointer work; /* the engine's own */
} OdmSearch;

/* Running out of a device's memory is ODM_JOB_ERROR_NO_MEMORY, and leaves the engine usable. */
struct OdmBackend {
  const char *name;
  OdmEngine *(*open) (const OdmEngineOptions *options, GError **error);
  void (*close) (OdmEngine *engine);

  /* An engine gets its index from chunks and a build, or adopts one from the host. */
  gboolean (*add_chunk) (OdmEngine *engine, OdmChunk chunk,
                         GError **error); /* takes it on success */
  gboolean (*build) (OdmEngine *engine, OdmCancel *cancel, GError **error);
  gboolean (*adopt) (OdmEngine *engine, OdmIndex *index, GError **error);

  /* After a failure, passes the chunks that it took on to another engine. NULL for the CPU. */
  gboolean (*hand_over) (OdmEngine *engine, OdmEngine *successor, GError **error);

  /* One thread may start searches while another finishes them. */
  gboolean (*start) (OdmEngine *engine, OdmSearch *search, GError **error);
  gboolean (*finish) (OdmEngine *engine, OdmSearch *search, GError **error);

  /* An OdmLender of memory that totals reach faster, for the thread that starts. May be NULL. */
  GBytes *(*lend) (gpointer engine, gsize size);
};

extern const OdmBackend odm_backend_cpu, odm_backend_cuda;

/* NULL if this build lacks it. */
const OdmBackend *odm_backend_find (const char *name);

G_END_DECLS
