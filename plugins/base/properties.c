#include "base/properties.h"

#include <math.h>

#define FLAGS                                                                                      \
  (G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY)

static void
install (gpointer klass, gsize offset, GParamSpec *pspec)
{
  g_assert (offset < GST_ODM_FIRST_OWN_PROPERTY);
  g_object_class_install_property (klass, (guint) offset, pspec);
}

void
gst_odm_install_string (gpointer klass, gsize offset, const char *name, const char *blurb,
                        const char *initial)
{
  install (klass, offset, g_param_spec_string (name, name, blurb, initial, FLAGS));
}

void
gst_odm_install_int (gpointer klass, gsize offset, const char *name, const char *blurb, int initial)
{
  install (klass, offset, g_param_spec_int (name, name, blurb, G_MININT, G_MAXINT, initial, FLAGS));
}

void
gst_odm_install_int64 (gpointer klass, gsize offset, const char *name, const char *blurb,
                       gint64 initial)
{
  install (klass, offset,
           g_param_spec_int64 (name, name, blurb, G_MININT64, G_MAXINT64, initial, FLAGS));
}

void
gst_odm_install_double (gpointer klass, gsize offset, const char *name, const char *blurb,
                        double initial)
{
  /* Lax, or GObject would drop NaN before the element could refuse it. */
  install (klass, offset,
           g_param_spec_double (name, name, blurb, -INFINITY, INFINITY, initial,
                                FLAGS | G_PARAM_LAX_VALIDATION));
}

void
gst_odm_install_boolean (gpointer klass, gsize offset, const char *name, const char *blurb,
                         gboolean initial)
{
  install (klass, offset, g_param_spec_boolean (name, name, blurb, initial, FLAGS));
}

void
gst_odm_install_enum (gpointer klass, gsize offset, const char *name, const char *blurb, GType type,
                      int initial)
{
  install (klass, offset, g_param_spec_enum (name, name, blurb, type, initial, FLAGS));
}

void
gst_odm_install_reading (gpointer klass, gsize fields_offset, gsize strict_offset,
                         gsize threads_offset)
{
  gst_odm_install_string (klass, fields_offset, "fields",
                          "Other names for the keys, like eta=secs,link_id=path", NULL);
  gst_odm_install_boolean (klass, strict_offset, "strict", "Make a bad record an error", FALSE);
  gst_odm_install_threads (klass, threads_offset);
}

void
gst_odm_install_threads (gpointer klass, gsize offset)
{
  gst_odm_install_int (klass, offset, "threads",
                       "Threads to use (0: all that affinity and cgroup allow)", 0);
}

void
gst_odm_install_stats (gpointer klass, guint id, const char *blurb)
{
  g_object_class_install_property (klass, id,
                                   g_param_spec_boxed ("stats", "stats", blurb, GST_TYPE_STRUCTURE,
                                                       G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

void
gst_odm_set_property (GObject *object, guint id, const GValue *value,
                      G_GNUC_UNUSED GParamSpec *pspec)
{
  gpointer field = G_STRUCT_MEMBER_P (object, id);
  GST_OBJECT_LOCK (object);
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
  GST_OBJECT_UNLOCK (object);
}

void
gst_odm_get_property (GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *pspec)
{
  gconstpointer field = G_STRUCT_MEMBER_P (object, id);
  GST_OBJECT_LOCK (object);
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
  GST_OBJECT_UNLOCK (object);
}
