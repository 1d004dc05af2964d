/* Tensors, through DLPack. Each function is a converter for PyArg_ParseTuple. It takes the stream,
 * and then capsules of flat, contiguous tensors of one size and one device. */
#pragma once

#include "calls.h"

#include "device/resident-pairs.h"
#include "model/runner.h"

typedef struct {
  int ordinal; /* -1 for the host */
  gpointer stream;
  gsize count;
} OdmTensorPlace;

typedef struct {
  float *values;
  OdmTensorPlace place;
} OdmFloats;

/* On a GPU: origin, destination, order_id, depart, simple_eta, estimate, matches, eta_z, trajlen
 * and spread. The third to fifth may be None. */
int odm_py_to_resident_pairs (PyObject *tuple, gpointer pairs);

/* On a GPU, in the order of OdmResidentTrips. Any may be None. */
int odm_py_to_resident_trips (PyObject *tuple, gpointer trips);

/* One of float32, on a GPU or the host. */
int odm_py_to_floats (PyObject *tuple, gpointer floats);
