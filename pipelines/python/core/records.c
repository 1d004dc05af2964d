#include "records.h"

#include "read/dialect/layouts/nested.h"
#include "read/keep/kept.h"

typedef struct {
  OdmRows *rows;
  OdmRecords *records;
  GError **error;
  PyObject *simplify, *to_json;
  GPtrArray *held; /* what the records borrow from, whatever `simplify` does to a dict */
  gsize longest_list;
  gboolean is_in_list;
} Converter;

/* Of a list or a tuple. */
static Py_ssize_t
count_items (PyObject *items)
{
  return PyList_Check (items) ? PyList_Size (items) : PyTuple_Size (items);
}

static PyObject *
get_item (PyObject *items, Py_ssize_t index)
{
  return PyList_Check (items) ? PyList_GetItem (items, index) : PyTuple_GetItem (items, index);
}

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
  Py_ssize_t size = PyBytes_Check (object) ? PyBytes_Size (object) : 0;
  value->kind = ODM_VALUE_STRING;
  value->text =
      PyBytes_Check (object) ? PyBytes_AsString (object) : PyUnicode_AsUTF8AndSize (object, &size);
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
    *value = (OdmValue){ .kind = ODM_VALUE_BOOLEAN, .real = given == Py_True };
  } else if (PyLong_Check (given)) {
    return convert_integer (given, value);
  } else if (PyUnicode_Check (given) || PyBytes_Check (given)) {
    return convert_text (converter, given, value);
  } else if (PyList_Check (given) || PyTuple_Check (given) || PyDict_Check (given)) {
    value->kind = PyDict_Check (given) ? ODM_VALUE_MAP : ODM_VALUE_LIST;
    hold (converter, Py_NewRef (given));
  } else if (PyFloat_Check (given)) {
    *value = (OdmValue){ .kind = ODM_VALUE_FLOAT64, .real = PyFloat_AsDouble (given) };
  } else if (given != Py_None) {
    hold (converter, Py_NewRef (given));
    if (!(*object = hold (converter, PyObject_CallFunctionObjArgs (
                                         converter->simplify, given,
                                         converter->is_in_list ? Py_True : Py_False, NULL))))
      return FALSE;
    return PyTuple_Check (*object) ? PyArg_ParseTuple (*object, "Id", &value->kind, &value->real)
                                   : convert (converter, object, value);
  }
  return TRUE;
}

static gboolean
add_point (Converter *converter, PyObject *point, OdmCells *track)
{
  OdmValue numbers[2] = { { .kind = ODM_VALUE_LIST }, { .kind = ODM_VALUE_LIST } };
  for (Py_ssize_t i = 0; i < MIN (count_items (point), 2); i++) {
    PyObject *item = get_item (point, i);
    if (!convert (converter, &item, &numbers[i]))
      return FALSE;
  }
  odm_cells_add_point (track, &numbers[0], &numbers[1]);
  return TRUE;
}

static gboolean
add_items (Converter *converter, PyObject *items, OdmCells *list)
{
  converter->is_in_list = TRUE;
  for (Py_ssize_t i = 0; i < count_items (items); i++) {
    PyObject *item = get_item (items, i);
    OdmValue value;
    if (!convert (converter, &item, &value))
      return FALSE;
    if (list->type != ODM_HOLDS_TRACK || value.kind != ODM_VALUE_LIST)
      odm_cells_add_item (list, &value);
    else if (!add_point (converter, item, list))
      return FALSE;
  }
  converter->is_in_list = FALSE;
  converter->longest_list = MAX (converter->longest_list, (gsize) count_items (items));
  return TRUE;
}

static gboolean
convert_kept (Converter *converter, PyObject **object, OdmValue *value)
{
  if (!convert (converter, object, value))
    return FALSE;
  value->kind = value->kind == ODM_VALUE_DURATION ? ODM_VALUE_FLOAT64 : value->kind;
  return TRUE;
}

static gboolean
keep_value (Converter *converter, OdmText name, PyObject *object)
{
  OdmColumnBuilder *column = odm_rows_find_kept (converter->rows, name);
  gsize row = odm_rows_count (converter->rows);
  OdmValue value;
  if (!column || !convert_kept (converter, &object, &value))
    return !column;
  if (value.kind != ODM_VALUE_LIST)
    return odm_kept_set_value (column, row, &value, converter->error);
  if (count_items (object) > ODM_LONGEST_LIST)
    return odm_fail_list_too_long (converter->records->schema, converter->error);
  g_autoptr (GArray) items = g_array_sized_new (FALSE, FALSE, sizeof value, 1);
  for (Py_ssize_t i = 0; i < count_items (object); i++) {
    if (!convert_kept (converter, &(PyObject *){ get_item (object, i) }, &value))
      return FALSE;
    g_array_append_val (items, value);
  }
  return odm_kept_set_list (column, row, (const OdmValue *) items->data, items->len,
                            converter->error);
}

static gboolean
holds_dicts (PyObject *object)
{
  return PyDict_Check (object)
         || (PyList_Check (object) && PyList_Size (object) > 0
             && PyDict_Check (PyList_GetItem (object, 0)));
}

/* A geometry in dicts is read as its JSON. */
static gboolean
set_value (Converter *converter, const OdmKey *key, PyObject *object)
{
  OdmValue value;
  if ((key->type == ODM_HOLDS_TRACK || converter->records->schema->with_points >> key->field & 1)
      && holds_dicts (object))
    object = hold (converter, PyObject_CallFunctionObjArgs (converter->to_json, object, NULL));
  if (!object || !convert (converter, &object, &value))
    return FALSE;
  OdmCells *list = odm_records_set (converter->records, key, &value);
  return !list || add_items (converter, object, list);
}

static gboolean
set_or_pass (Converter *converter, const OdmKey *key, PyObject *object)
{
  const OdmSchema *schema = converter->records->schema;
  if (set_value (converter, key, object))
    return TRUE;
  /* As in a table, such a name may hold anything, like a shape. Without ends, the record is bad. */
  if (!(key->is_incidental || (key->type >= ODM_HOLDS_POINT && odm_key_is_weak (key, schema)))
      || !PyErr_ExceptionMatches (PyExc_TypeError))
    return FALSE;
  PyErr_Clear ();
  converter->is_in_list = FALSE;
  odm_records_set (converter->records, key, &(OdmValue){ .kind = ODM_VALUE_EXTENSION });
  return TRUE;
}

/* Sets the fields in a nested dict, whose path is in the buffer, and counts them. */
static gboolean
set_members (Converter *converter, char path[ODM_LONGEST_PATH], gsize size, PyObject *dict,
             guint *n_found)
{
  if (!PyDict_Check (dict)
      || (size > 0 && !odm_records_find_path (converter->records, path, size)->leads_on))
    return TRUE;
  hold (converter, Py_NewRef (dict));
  PyObject *name, *object;
  for (Py_ssize_t at = 0; PyDict_Next (dict, &at, &name, &object);) {
    OdmValue text;
    if (!PyUnicode_Check (name))
      continue;
    if (!convert_text (converter, name, &text))
      return FALSE;
    gsize longer = odm_path_extend (path, size, odm_text_of (&text));
    const OdmKey *key =
        longer ? odm_records_find_path (converter->records, path, longer)->key : NULL;
    guint n_before = *n_found;
    if ((longer > 0
         && !set_members (converter, path, longer, hold (converter, Py_NewRef (object)), n_found))
        || (key && *n_found == n_before && !set_or_pass (converter, key, object)))
      return FALSE;
    *n_found += key ? 1 : 0;
  }
  return TRUE;
}

static gboolean
set_field (Converter *converter, gsize position, PyObject *name, PyObject *object)
{
  OdmValue value;
  if (!PyUnicode_Check (name) && !PyBytes_Check (name))
    return TRUE;
  if (!convert_text (converter, name, &value)
      || (odm_schema_keeps (converter->records->schema)
          && !keep_value (converter, odm_text_of (&value), object)))
    return FALSE;
  char path[ODM_LONGEST_PATH];
  guint n_found = 0;
  gsize size = PyDict_Check (object) ? odm_path_extend (path, 0, odm_text_of (&value)) : 0;
  if (size > 0
      && (!set_members (converter, path, size, hold (converter, Py_NewRef (object)), &n_found)
          || (odm_text_is_word (odm_text_of (&value), ODM_PROPERTIES)
              && !set_members (converter, path, 0, object, &(guint){ 0 }))))
    return FALSE;
  const OdmKey *key = odm_records_find_key (converter->records, position, value.text, value.size);
  return !key || n_found > 0 || set_or_pass (converter, key, object);
}

static gboolean
fill_record (Converter *converter, PyObject *record)
{
  OdmValue whole;
  if (!convert (converter, &record, &whole))
    return FALSE;
  odm_record_begin (odm_records_current (converter->records), &whole);
  converter->longest_list = 0;
  PyObject *name, *object;
  Py_ssize_t at = 0;
  for (gsize position = 0;
       whole.kind == ODM_VALUE_MAP && PyDict_Next (record, &at, &name, &object);)
    if (!set_field (converter, position++, name, object))
      return FALSE;
  return TRUE;
}

gboolean
odm_py_add_records (gconstpointer data, gsize first, gsize end, OdmRows *rows, GError **error)
{
  const OdmPyRecords *source = data;
  g_autoptr (GPtrArray) held = g_ptr_array_new_with_free_func ((GDestroyNotify) Py_DecRef);
  Converter converter = { rows, &rows->records, error, source->simplify, source->to_json, held,
                          0,    FALSE };
  gboolean is_sound = !PyErr_Occurred ();
  for (gsize i = first; i < end && is_sound; i++) {
    if (rows->records.length == 0)
      g_ptr_array_set_size (held, 0);
    PyObject *record = PyList_GetItem (source->items, (Py_ssize_t) i);
    is_sound = record && fill_record (&converter, record)
               && (converter.longest_list > ODM_LONGEST_LIST
                       ? odm_fail_list_too_long (rows->records.schema, error)
                       : odm_rows_add (rows, ODM_NO_BYTE, error));
  }
  odm_rows_flush (rows);
  return is_sound;
}
