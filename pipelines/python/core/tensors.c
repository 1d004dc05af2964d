#include "tensors.h"

/* DLPack's DLTensor, whose layout is frozen: https://dmlc.github.io/dlpack/latest/c_api.html */
typedef struct {
  guint8 *data;
  gint32 device_type, device_id, n_dimensions;
  guint8 type_code, type_bits;
  guint16 type_lanes;
  gint64 *shape, *strides;
  guint64 byte_offset;
} Tensor;

enum {
  DEVICE_CUDA = 2,
  TYPE_INTEGER = 0,
  TYPE_FLOAT = 2
};

static const struct {
  gsize offset;
  guint8 type_code;
  gboolean is_optional;
} columns[] = {
  { offsetof (OdmResidentPairs, queries.start_keys), TYPE_INTEGER, FALSE },
  { offsetof (OdmResidentPairs, queries.end_keys), TYPE_INTEGER, FALSE },
  { offsetof (OdmResidentPairs, queries.ids), TYPE_INTEGER, TRUE },
  { offsetof (OdmResidentPairs, queries.departs), TYPE_FLOAT, TRUE },
  { offsetof (OdmResidentPairs, simple_etas), TYPE_FLOAT, TRUE },
  { offsetof (OdmResidentPairs, estimates), TYPE_FLOAT, FALSE },
  { offsetof (OdmResidentPairs, matches), TYPE_INTEGER, FALSE },
  { offsetof (OdmResidentPairs, eta_zs), TYPE_FLOAT, FALSE },
  { offsetof (OdmResidentPairs, trajlens), TYPE_INTEGER, FALSE },
  { offsetof (OdmResidentPairs, spreads), TYPE_FLOAT, FALSE },
};

static gboolean
fits (const Tensor *tensor, guint8 type_code, const Tensor *first)
{
  return tensor->device_type == DEVICE_CUDA && tensor->device_id == first->device_id
         && tensor->type_code == type_code && tensor->type_bits == 64 && tensor->type_lanes == 1
         && tensor->n_dimensions == 1 && *tensor->shape == *first->shape
         && (!tensor->strides || *tensor->strides == 1 || *tensor->shape < 2);
}

/* The capsules stay unconsumed, so each frees its tensor itself. */
int
odm_py_to_resident_pairs (PyObject *tuple, gpointer data)
{
  OdmResidentPairs *pairs = data;
  PyObject *capsules;
  unsigned long long stream;
  if (!PyArg_ParseTuple (tuple, "KO!", &stream, &PyList_Type, &capsules))
    return 0;
  *pairs = (OdmResidentPairs){ .stream = GSIZE_TO_POINTER (stream) };
  const Tensor *first = NULL;
  for (gsize i = 0; i < G_N_ELEMENTS (columns); i++) {
    PyObject *capsule = PyList_GetItem (capsules, (Py_ssize_t) i);
    if (capsule == Py_None && columns[i].is_optional)
      continue;
    const Tensor *tensor = capsule ? PyCapsule_GetPointer (capsule, "dltensor") : NULL;
    if (!tensor)
      return 0;
    first = first ? first : tensor;
    if (!fits (tensor, columns[i].type_code, first)) {
      PyErr_SetString (PyExc_TypeError, "the tensors differ in size, in type or in device");
      return 0;
    }
    G_STRUCT_MEMBER (gpointer, pairs, columns[i].offset) = tensor->data + tensor->byte_offset;
    pairs->ordinal = tensor->device_id;
    pairs->queries.n_queries = (gsize) *tensor->shape;
  }
  return 1;
}
