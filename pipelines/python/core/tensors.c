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
  DEVICE_CPU = 1,
  DEVICE_CUDA = 2,
  TYPE_INTEGER = 0,
  TYPE_UNSIGNED = 1,
  TYPE_FLOAT = 2
};

/* Where a struct takes a tensor's address. */
typedef struct {
  gsize offset;
  guint8 type_code, type_bits;
  gboolean is_optional;
} Column;

#define PAIRS(member) offsetof (OdmResidentPairs, member)
#define TRIPS(member) offsetof (OdmResidentTrips, member)

static const Column pair_columns[] = {
  { PAIRS (queries.start_keys), TYPE_INTEGER, 64, FALSE },
  { PAIRS (queries.end_keys), TYPE_INTEGER, 64, FALSE },
  { PAIRS (queries.ids), TYPE_INTEGER, 64, TRUE },
  { PAIRS (queries.departs), TYPE_FLOAT, 64, TRUE },
  { PAIRS (simple_etas), TYPE_FLOAT, 64, TRUE },
  { PAIRS (estimates), TYPE_FLOAT, 64, FALSE },
  { PAIRS (matches), TYPE_INTEGER, 64, FALSE },
  { PAIRS (eta_zs), TYPE_FLOAT, 64, FALSE },
  { PAIRS (trajlens), TYPE_INTEGER, 64, FALSE },
  { PAIRS (spreads), TYPE_FLOAT, 64, FALSE },
};

static const Column trip_columns[] = {
  { TRIPS (points[0]), TYPE_FLOAT, 64, TRUE },
  { TRIPS (points[1]), TYPE_FLOAT, 64, TRUE },
  { TRIPS (points[2]), TYPE_FLOAT, 64, TRUE },
  { TRIPS (points[3]), TYPE_FLOAT, 64, TRUE },
  { TRIPS (ids[0]), TYPE_INTEGER, 64, TRUE },
  { TRIPS (ids[1]), TYPE_INTEGER, 64, TRUE },
  { TRIPS (departs), TYPE_FLOAT, 64, TRUE },
  { TRIPS (dists), TYPE_FLOAT, 64, TRUE },
  { TRIPS (simple_etas), TYPE_FLOAT, 64, TRUE },
  { TRIPS (times[ODM_TIME_ESTIMATE]), TYPE_FLOAT, 64, TRUE },
  { TRIPS (times[ODM_TIME_P10]), TYPE_FLOAT, 64, TRUE },
  { TRIPS (times[ODM_TIME_P50]), TYPE_FLOAT, 64, TRUE },
  { TRIPS (times[ODM_TIME_P90]), TYPE_FLOAT, 64, TRUE },
  { TRIPS (times[ODM_TIME_MEAN]), TYPE_FLOAT, 64, TRUE },
  { TRIPS (metres), TYPE_FLOAT, 64, TRUE },
  { TRIPS (is_extrapolated), TYPE_UNSIGNED, 8, TRUE },
};

static gboolean
fits (const Tensor *tensor, const Column *column, const Tensor *first)
{
  return tensor->device_type == first->device_type && tensor->device_id == first->device_id
         && tensor->type_code == column->type_code && tensor->type_bits == column->type_bits
         && tensor->type_lanes == 1 && tensor->n_dimensions == 1 && *tensor->shape == *first->shape
         && (!tensor->strides || *tensor->strides == 1 || *tensor->shape < 2);
}

/* Sets the addresses in `into`. The capsules stay unconsumed, so each frees its tensor itself. */
static gboolean
take_tensors (PyObject *tuple, const Column *columns, gsize n_columns, gboolean may_be_on_host,
              gpointer into, OdmTensorPlace *place)
{
  PyObject *capsules;
  unsigned long long stream;
  if (!PyArg_ParseTuple (tuple, "KO!", &stream, &PyList_Type, &capsules))
    return FALSE;
  const Tensor *first = NULL;
  gboolean are_fit = TRUE;
  for (gsize i = 0; i < n_columns && are_fit; i++) {
    PyObject *capsule = PyList_GetItem (capsules, (Py_ssize_t) i);
    if (capsule == Py_None && columns[i].is_optional)
      continue;
    const Tensor *tensor = capsule ? PyCapsule_GetPointer (capsule, "dltensor") : NULL;
    if (!tensor)
      return FALSE;
    first = first ? first : tensor;
    are_fit = fits (tensor, &columns[i], first);
    G_STRUCT_MEMBER (gpointer, into, columns[i].offset) = tensor->data + tensor->byte_offset;
  }
  if (!are_fit || !first
      || !(first->device_type == DEVICE_CUDA
           || (first->device_type == DEVICE_CPU && may_be_on_host))) {
    PyErr_SetString (PyExc_TypeError, "the tensors differ in size, in type or in device");
    return FALSE;
  }
  *place = (OdmTensorPlace){ first->device_type == DEVICE_CUDA ? first->device_id : -1,
                             GSIZE_TO_POINTER (stream), (gsize) *first->shape };
  return TRUE;
}

int
odm_py_to_resident_pairs (PyObject *tuple, gpointer data)
{
  OdmResidentPairs *pairs = memset (data, 0, sizeof *pairs);
  OdmTensorPlace place;
  if (!take_tensors (tuple, pair_columns, G_N_ELEMENTS (pair_columns), FALSE, pairs, &place))
    return 0;
  pairs->ordinal = place.ordinal;
  pairs->stream = place.stream;
  pairs->queries.n_queries = place.count;
  return 1;
}

int
odm_py_to_resident_trips (PyObject *tuple, gpointer data)
{
  OdmResidentTrips *trips = memset (data, 0, sizeof *trips);
  OdmTensorPlace place;
  if (!take_tensors (tuple, trip_columns, G_N_ELEMENTS (trip_columns), FALSE, trips, &place))
    return 0;
  trips->ordinal = place.ordinal;
  trips->stream = place.stream;
  trips->count = place.count;
  return 1;
}

int
odm_py_to_floats (PyObject *tuple, gpointer floats)
{
  static const Column column = { offsetof (OdmFloats, values), TYPE_FLOAT, 32, FALSE };
  return take_tensors (tuple, &column, 1, TRUE, floats, &((OdmFloats *) floats)->place);
}
