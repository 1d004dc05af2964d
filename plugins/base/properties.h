/* Properties that are plain fields of an element, guarded by its object lock.
 *
 * GObject only prints a warning for a value out of range and carries on with the default. So
 * numbers take any value here, and the element refuses a wrong one when it starts. */
#pragma once

#include <gst/gst.h>

/* Ids from here on are an element's own. */
#define GST_ODM_FIRST_OWN_PROPERTY 0x10000

/* Each takes the field's offset in the instance, which also serves as the property's id. */
void gst_odm_install_string (gpointer klass, gsize offset, const char *name, const char *blurb,
                             const char *initial);
void gst_odm_install_int (gpointer klass, gsize offset, const char *name, const char *blurb,
                          int initial);
void gst_odm_install_int64 (gpointer klass, gsize offset, const char *name, const char *blurb,
                            gint64 initial);
void gst_odm_install_double (gpointer klass, gsize offset, const char *name, const char *blurb,
                             double initial);
void gst_odm_install_boolean (gpointer klass, gsize offset, const char *name, const char *blurb,
                              gboolean initial);
void gst_odm_install_enum (gpointer klass, gsize offset, const char *name, const char *blurb,
                           GType type, int initial);

/* What all readers of trips share. */
void gst_odm_install_reading (gpointer klass, gsize fields_offset, gsize strict_offset,
                              gsize threads_offset);

void gst_odm_install_threads (gpointer klass, gsize offset);

/* The read-only structure `stats`, which the element's own get_property must answer. */
void gst_odm_install_stats (gpointer klass, guint id, const char *blurb);

void gst_odm_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec);
void gst_odm_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec);
