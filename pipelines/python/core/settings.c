/* The table of settings, by Python's keywords. */
#include "functions.h"

#include "jobs/needs.h"
#include "support/zone.h"

static const OdmSetting *
find_keyword (PyObject *keyword)
{
  const char *text = odm_py_get_text (keyword);
  g_autofree char *name = text ? g_strdelimit (g_strdup (text), "_", '-') : NULL;
  const OdmSetting *setting = name ? odm_setting_find (name, ODM_FOR_ANY) : NULL;
  if (name && !setting)
    PyErr_SetObject (PyExc_KeyError, keyword);
  return setting;
}

static const struct {
  const char *name;   /* for _arguments.py */
  const char *format; /* for PyArg_Parse */
} types[] = {
  [ODM_SETTING_BOOLEAN] = { "flag", "p" },    [ODM_SETTING_INT] = { "int", "i" },
  [ODM_SETTING_INT64] = { "int64", "L" },     [ODM_SETTING_DOUBLE] = { "number", "d" },
  [ODM_SETTING_SECONDS] = { "seconds", "d" }, [ODM_SETTING_STRING] = { "text", "z" },
  [ODM_SETTING_CHOICE] = { "choice", "s" },
};

static gboolean
store (const OdmSetting *setting, PyObject *value, OdmSettings *settings)
{
  const char *format = PyBytes_Check (value) ? "y" : types[setting->type].format, *choice;
  if (setting->type != ODM_SETTING_CHOICE)
    return PyArg_Parse (value, format, G_STRUCT_MEMBER_P (settings, setting->offset));
  if (PyArg_Parse (value, format, &choice) && odm_setting_parse (setting, choice, settings))
    PyErr_SetObject (PyExc_ValueError, value);
  return !PyErr_Occurred ();
}

int
odm_py_to_settings (PyObject *keywords, gpointer settings)
{
  *(OdmSettings *) settings = odm_settings_get_defaults ();
  PyObject *keyword, *value;
  for (Py_ssize_t at = 0; PyDict_Next (keywords, &at, &keyword, &value);) {
    const OdmSetting *setting = find_keyword (keyword);
    if (!setting || !store (setting, value, settings))
      return 0;
    odm_settings_note_given (settings, setting->name);
  }
  return 1;
}

static PyObject *
setting_describe (G_GNUC_UNUSED PyObject *module, PyObject *keyword)
{
  const OdmSetting *setting = find_keyword (keyword);
  return setting ? Py_BuildValue ("sss", types[setting->type].name,
                                  setting->initial ? setting->initial : "",
                                  setting->choices ? odm_setting_list_choices (setting) : "")
                 : NULL;
}

static PyObject *
settings_check (G_GNUC_UNUSED PyObject *module, PyObject *keywords)
{
  OdmSettings settings;
  if (!odm_py_to_settings (keywords, &settings))
    return NULL;
  g_autoptr (GError) error = NULL;
  if (odm_settings_check (&settings, ODM_FOR_ANY, &error))
    odm_zone_find (settings.timezone, &(const OdmZone *){ NULL }, &error);
  return odm_py_result (error);
}

static PyObject *
plan_source (G_GNUC_UNUSED PyObject *module, PyObject *keywords)
{
  OdmSettings job;
  if (!odm_py_to_settings (keywords, &job))
    return NULL;
  g_autofree char *kept = odm_needs_list_kept (&job);
  return Py_BuildValue ("zi", kept, odm_needs_count_route_ends (&job));
}

static PyObject *
parse_age (G_GNUC_UNUSED PyObject *module, PyObject *age)
{
  const char *text = odm_py_get_text (age);
  double seconds;
  if (!text)
    return NULL;
  return odm_parse_age (text, &seconds) ? PyFloat_FromDouble (seconds) : Py_NewRef (Py_None);
}

PyMethodDef odm_py_settings_functions[] = {
  { "plan_source", plan_source, METH_O, NULL },
  { "parse_age", parse_age, METH_O, NULL },
  { "setting_describe", setting_describe, METH_O, NULL },
  { "settings_check", settings_check, METH_O, NULL },
  { 0 },
};
