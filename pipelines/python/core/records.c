#include "records.h"

typedef struct {
  OdmRecord *record;
  PyObject *simplify;
  GPtrArray *held; /* what the record borrows from, whatever `simplify` does to the dict */
  gsize n_links;
} Converter;

static PyObject *
hold (Converter *converter, PyObject *object)
{
  if (object)
    g_ptr_array_add (converter->held, object);
  return object;
}

/* As in JSON, an integer past 64 bits is only a number. */
static gboolean
convert_integer (PyObject *object, OdmValue *value)
{
  int overflow;
  value->kind = ODM_VALUE_SIGNED;
  value->integer = PyLong_AsLongLongAndOverflow (object, &overflow);
  if (overflow == 0)
    return TRUE;
  value->kind = ODM_VALUE_UNSIGNED;
  value->integer = (gint64) PyLong_AsUnsignedLongLong (object);
  if (!PyErr_Occurred ())
    return TRUE;
  PyErr_Clear ();
  value->kind = ODM_VALUE_FLOAT64;
  value->real = PyLong_AsDouble (object);
  if (PyErr_Occurred ())
    value->real = INFINITY;
  PyErr_Clear ();
  return TRUE;
}

static gboolean
convert_text (Converter *converter, PyObject *object, OdmValue *value)
{
  Py_ssize_t size = PyBytes_Check (object) ? PyBytes_GET_SIZE (object) : 0;
  value->kind = ODM_VALUE_STRING;
  value->text =
      PyBytes_Check (object) ? PyBytes_AS_STRING (object) : PyUnicode_AsUTF8AndSize (object, &size);
  value->size = (gsize) size;
  hold (converter, Py_NewRef (object));
  return value->text != NULL;
}

/* A list or a dict is left in *object. */
static gboolean
convert (Converter *converter, PyObject **object, OdmValue *value)
{
  PyObject *given = *object;
  *value = (OdmValue){ .kind = ODM_VALUE_NIL };
  if (PyBool_Check (given)) {
    value->kind = ODM_VALUE_BOOLEAN;
  } else if (PyLong_Check (given)) {
    return convert_integer (given, value);
  } else if (PyUnicode_Check (given) || PyBytes_Check (given)) {
    return convert_text (converter, given, value);
  } else if (PyList_Check (given) || PyTuple_Check (given) || PyDict_Check (given)) {
    value->kind = PyDict_Check (given) ? ODM_VALUE_MAP : ODM_VALUE_LIST;
    hold (converter, Py_NewRef (given));
  } else if (PyFloat_Check (given)) {
    *value = (OdmValue){ .kind = ODM_VALUE_FLOAT64, .real = PyFloat_AS_DOUBLE (given) };
  } else if (given != Py_None) {
    hold (converter, Py_NewRef (given));
    if (!(*object = hold (converter, PyObject_CallOneArg (converter->simplify, given))))
      return FALSE;
    return PyTuple_Check (*object) ? PyArg_ParseTuple (*object, "Id", &value->kind, &value->real)
                                   : convert (converter, object, value);
  }
  return TRUE;
}

static gboolean
add_links (Converter *converter, PyObject *route)
{
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE (route); i++) {
    PyObject *item = PySequence_Fast_GET_ITEM (route, i);
    OdmValue link;
    if (!convert (converter, &item, &link))
      return FALSE;
    odm_record_add_link (converter->record, &link);
  }
  converter->n_links = (gsize) PySequence_Fast_GET_SIZE (route);
  return TRUE;
}

static gboolean
set_field (Converter *converter, gsize position, PyObject *name, PyObject *object)
{
  OdmValue value;
  if (!PyUnicode_Check (name) && !PyBytes_Check (name))
    return TRUE;
  if (!convert_text (converter, name, &value))
    return FALSE;
  const OdmKey *key = odm_record_find_key (converter->record, position, value.text, value.size);
  if (!key)
    return TRUE;
  if (!convert (converter, &object, &value))
    return FALSE;
  if (value.kind == ODM_PY_DURATION
      && (key->field == ODM_FIELD_ETA || key->field == ODM_FIELD_SIMPLE_ETA))
    value.kind = ODM_VALUE_FLOAT64;
  gboolean is_route = odm_record_set (converter->record, key, &value)
                      && key->field == ODM_FIELD_LINK_ID && value.kind == ODM_VALUE_LIST;
  return !is_route || add_links (converter, object);
}

static gboolean
fill_record (Converter *converter, PyObject *trip)
{
  OdmValue whole;
  if (!convert (converter, &trip, &whole))
    return FALSE;
  odm_record_begin (converter->record, &whole);
  converter->n_links = 0;
  PyObject *name, *object;
  Py_ssize_t at = 0;
  for (gsize position = 0; whole.kind == ODM_VALUE_MAP && PyDict_Next (trip, &at, &name, &object);)
    if (!set_field (converter, position++, name, object))
      return FALSE;
  return TRUE;
}

gboolean
odm_py_add_records (OdmImporter *importer, PyObject *items, PyObject *simplify)
{
  g_autoptr (GPtrArray) held = g_ptr_array_new_with_free_func ((GDestroyNotify) Py_DecRef);
  Converter converter = { odm_importer_get_record (importer), simplify, held, 0 };
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE (items); i++) {
    g_autoptr (GError) error = NULL;
    if (!fill_record (&converter, PyList_GET_ITEM (items, i))
        || !odm_importer_add_record (importer, converter.n_links, &error)) {
      odm_py_raise (error);
      return FALSE;
    }
    g_ptr_array_set_size (held, 0);
  }
  return TRUE;
}
