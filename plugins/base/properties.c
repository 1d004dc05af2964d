#include "base/properties.h"

#include <math.h>

#include "base/reports.h"
#include "support/threads.h"

#define FLAGS (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY)

/* A setting's id is its row's number, from 1. */
#define PROP_STATS G_MAXINT

#define SETTINGS_KEY g_quark_from_static_string ("odmatch-settings")
#define NEW_STATS_KEY g_quark_from_static_string ("odmatch-new-stats")

/* GObject initialises one class at a time, so this needs no lock. */
static GType
get_enum_type (const OdmSetting *setting)
{
  const char *owner = setting->elements == ODM_FOR_ODMATCHGPU ? "OdmatchGpu" : "Odm";
  g_autofree char *name =
      g_strdup_printf ("Gst%s%c%s", owner, g_ascii_toupper (*setting->name), setting->name + 1);
  if (g_type_from_name (name))
    return g_type_from_name (name);
  GArray *values = g_array_new (TRUE, FALSE, sizeof (GEnumValue));
  for (const OdmChoice *choice = setting->choices; choice->name; choice++)
    g_array_append_vals (values,
                         &(GEnumValue){ (int) values->len, choice->description, choice->name }, 1);
  GType type = g_enum_register_static (name, (GEnumValue *) g_array_free (values, FALSE));
  gst_type_mark_as_plugin_api (type, 0);
  return type;
}

static GParamSpec *
new_param_spec (const OdmSetting *setting, const OdmSettings *defaults)
{
  const char *name = setting->name, *blurb = setting->description;
  gconstpointer initial = G_STRUCT_MEMBER_P (defaults, setting->offset);
  switch (setting->type) {
    case ODM_SETTING_BOOLEAN:
      return g_param_spec_boolean (name, name, blurb, *(const gboolean *) initial, FLAGS);
    case ODM_SETTING_INT:
      return g_param_spec_int (name, name, blurb, G_MININT, G_MAXINT, *(const int *) initial,
                               FLAGS);
    case ODM_SETTING_INT64:
      return g_param_spec_int64 (name, name, blurb, G_MININT64, G_MAXINT64,
                                 *(const gint64 *) initial, FLAGS);
    case ODM_SETTING_DOUBLE:
    case ODM_SETTING_SECONDS:
      /* Lax, or GObject would drop NaN before the element could refuse it. */
      return g_param_spec_double (name, name, blurb, -INFINITY, INFINITY, *(const double *) initial,
                                  FLAGS | G_PARAM_LAX_VALIDATION);
    case ODM_SETTING_CHOICE:
      return g_param_spec_enum (name, name, blurb, get_enum_type (setting), *(const int *) initial,
                                FLAGS);
    default:
      return g_param_spec_string (name, name, blurb, setting->initial, FLAGS);
  }
}

/* The object lock protects them. They are object data, as the elements share no base class. */
static OdmSettings *
get_settings (GObject *object)
{
  OdmSettings *settings = g_object_get_qdata (object, SETTINGS_KEY);
  if (!settings) {
    OdmSettings defaults = odm_settings_get_defaults ();
    defaults.listener = gst_odm_listener (object);
    settings = odm_settings_copy (&defaults);
    g_object_set_qdata_full (object, SETTINGS_KEY, settings, (GDestroyNotify) odm_settings_free);
  }
  return settings;
}

OdmSettings *
gst_odm_copy_settings (gpointer element)
{
  ODM_LOCK (GST_OBJECT_GET_LOCK (element));
  return odm_settings_copy (get_settings (element));
}

static void
store (GObject *object, guint id, const GValue *value)
{
  ODM_LOCK (GST_OBJECT_GET_LOCK (object));
  gpointer field = G_STRUCT_MEMBER_P (get_settings (object), odm_setting_table[id - 1].offset);
  odm_settings_note_given (get_settings (object), odm_setting_table[id - 1].name);
  if (G_VALUE_HOLDS_STRING (value)) {
    g_free (*(char **) field);
    *(char **) field = g_value_dup_string (value);
  } else if (G_VALUE_HOLDS_INT (value)) {
    *(int *) field = g_value_get_int (value);
  } else if (G_VALUE_HOLDS_INT64 (value)) {
    *(gint64 *) field = g_value_get_int64 (value);
  } else if (G_VALUE_HOLDS_DOUBLE (value)) {
    *(double *) field = g_value_get_double (value);
  } else {
    *(int *) field =
        G_VALUE_HOLDS_BOOLEAN (value) ? g_value_get_boolean (value) : g_value_get_enum (value);
  }
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  store (object, id, value);
  GST_OBJECT_LOCK (object);
  gboolean is_running = GST_STATE (object) > GST_STATE_READY;
  GST_OBJECT_UNLOCK (object);
  if (is_running)
    gst_odm_warn (object,
                  "%s was set while the element runs, and takes effect only when it is next "
                  "started from READY%s",
                  pspec->name,
                  g_strv_contains ((const char *const[]){ "history", "model", NULL }, pspec->name)
                      ? ", or by its reload signal"
                      : "");
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id == PROP_STATS) {
    GstStructure *(*new_stats) (gpointer) = G_GNUC_EXTENSION (GstStructure * (*) (gpointer))
        g_param_spec_get_qdata (pspec, NEW_STATS_KEY);
    g_value_take_boxed (value, new_stats (object));
    return;
  }
  ODM_LOCK (GST_OBJECT_GET_LOCK (object));
  gconstpointer field = G_STRUCT_MEMBER_P (get_settings (object), odm_setting_table[id - 1].offset);
  if (G_VALUE_HOLDS_STRING (value))
    g_value_set_string (value, *(char *const *) field);
  else if (G_VALUE_HOLDS_INT (value))
    g_value_set_int (value, *(const int *) field);
  else if (G_VALUE_HOLDS_INT64 (value))
    g_value_set_int64 (value, *(const gint64 *) field);
  else if (G_VALUE_HOLDS_DOUBLE (value))
    g_value_set_double (value, *(const double *) field);
  else if (G_VALUE_HOLDS_BOOLEAN (value))
    g_value_set_boolean (value, *(const gboolean *) field);
  else
    g_value_set_enum (value, *(const int *) field);
}

void
gst_odm_install_settings (gpointer klass, guint element)
{
  OdmSettings defaults = odm_settings_get_defaults ();
  G_OBJECT_CLASS (klass)->set_property = set_property;
  G_OBJECT_CLASS (klass)->get_property = get_property;
  for (guint i = 0; odm_setting_table[i].name; i++)
    if (odm_setting_table[i].elements & element)
      g_object_class_install_property (klass, i + 1,
                                       new_param_spec (&odm_setting_table[i], &defaults));
}

void
gst_odm_install_stats (gpointer klass, const char *blurb,
                       GstStructure *(*new_stats) (gpointer element))
{
  GParamSpec *pspec = g_param_spec_boxed ("stats", "stats", blurb, GST_TYPE_STRUCTURE,
                                          G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
  g_param_spec_set_qdata (pspec, NEW_STATS_KEY, G_GNUC_EXTENSION (gpointer) new_stats);
  G_OBJECT_CLASS (klass)->get_property = get_property;
  g_object_class_install_property (klass, PROP_STATS, pspec);
}
