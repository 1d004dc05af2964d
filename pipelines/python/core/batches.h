/* Batches as Python holds them, and their way to and from Arrow. */
#pragma once

#include "calls.h"

#include "batch/arrow-abi.h"
#include "odmatch.h"

/* Counted, and never changed. */
typedef struct {
  GPtrArray *blocks;
  OdmBatch *view;
} OdmHeldBatch;

OdmHeldBatch *odm_held_batch_ref (OdmHeldBatch *batch);
void odm_held_batch_unref (gpointer batch);

/* The blocks of `earlier`, which may be NULL, and then these. */
OdmHeldBatch *odm_held_batch_new (const OdmHeldBatch *earlier, GBytes *const *blocks,
                                  gsize n_blocks, GError **error);

/* A handle to such a batch. */
PyObject *odm_py_wrap_batch (const OdmHeldBatch *earlier, GBytes *const *blocks, gsize n_blocks);

/* A list with such a handle for each GBytes block. For NULL it raises the error. */
PyObject *odm_py_wrap_each (const GPtrArray *blocks, const GError *error);

typedef gboolean (*OdmBatchFunc) (const OdmHeldBatch *batch, gpointer data, GError **error);

/* Hands `use` each batch of an iterable, in order and without the GIL, while the next are made.
 * Returns how many rows they had. */
PyObject *odm_py_use_batches (PyObject *iterable, guint threads, OdmBatchFunc use, gpointer data);

/* Converters for PyArg_ParseTuple. The second takes what __arrow_c_array__ returns. */
int odm_py_to_batch (PyObject *handle, gpointer batch);
int odm_py_to_arrow (PyObject *capsules, gpointer arrow);
int odm_py_to_exporter (PyObject *handle, gpointer exporter);

typedef struct {
  const OdmArrowSchema *schema;
  const OdmArrowArray *array;
} OdmArrowPair;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmHeldBatch, odm_held_batch_unref)
