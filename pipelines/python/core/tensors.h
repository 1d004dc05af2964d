/* CUDA tensors, through DLPack. */
#pragma once

#include "calls.h"

#include "device/resident-pairs.h"

/* A converter for PyArg_ParseTuple. It takes the stream, and then capsules of contiguous tensors of
 * one size and one GPU: origin, destination, order_id, depart, simple_eta, estimate, matches,
 * eta_z, trajlen and spread. The third to fifth may be None. */
int odm_py_to_resident_pairs (PyObject *tuple, gpointer pairs);
